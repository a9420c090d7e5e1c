"""Getting the independent review: summoning apps and people, and the built-in reviewer."""
