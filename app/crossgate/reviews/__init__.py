"""Getting a review for a pull request: summoning apps, asking people and running the built-in reviewer."""
