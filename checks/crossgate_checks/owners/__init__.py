"""CODEOWNERS, as GitHub reads it."""
