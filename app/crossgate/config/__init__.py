"""How Crossgate is configured."""
