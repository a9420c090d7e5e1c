"""Steering files: those that the catalog names, and those that they import or link to."""
