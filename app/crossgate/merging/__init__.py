"""Merging the pull requests that pass."""
