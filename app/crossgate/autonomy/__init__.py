"""Earned autonomy and the stop switch."""
