"""The repository as the reviewer's tools see it: read-only, and pinned to two commits."""
