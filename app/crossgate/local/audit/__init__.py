"""Who built the history of a local repository, and who could have reviewed it."""
