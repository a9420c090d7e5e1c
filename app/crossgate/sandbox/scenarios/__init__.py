"""Scenario files: pull requests' stories, played through the sandbox and the real app."""
