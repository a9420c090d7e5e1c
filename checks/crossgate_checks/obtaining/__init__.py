"""Getting the independent review: what Crossgate has tried, what that is worth, and what to try next."""
