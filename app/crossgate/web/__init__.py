"""The dashboard, its sign-in and the JSON API."""
