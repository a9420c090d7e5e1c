"""What programs read: the JSON API and the exports."""
