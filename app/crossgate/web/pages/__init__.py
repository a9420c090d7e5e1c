"""The dashboard's pages, and signing in."""
