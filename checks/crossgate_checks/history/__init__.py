"""What is remembered about a pull request, and how it becomes a snapshot."""
