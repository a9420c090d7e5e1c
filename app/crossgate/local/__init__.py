"""Commands that work on a local clone, with no GitHub and no database."""
