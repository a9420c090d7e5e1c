"""Patterns, YAML and wording, with no knowledge of pull requests."""
