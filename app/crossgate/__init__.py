"""The GitHub App and its commands."""
