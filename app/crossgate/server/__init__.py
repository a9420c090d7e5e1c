"""Starting, stopping and probes."""
