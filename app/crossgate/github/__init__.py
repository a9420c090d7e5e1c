"""Talking to GitHub: credentials, rate limits, reads and check runs."""
