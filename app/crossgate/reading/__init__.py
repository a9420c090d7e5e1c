"""From GitHub to a snapshot: reading a pull request whole, with no database and no writes."""
