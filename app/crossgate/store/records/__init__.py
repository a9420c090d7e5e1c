"""What is kept for people to read: decisions, merges and reviews."""
