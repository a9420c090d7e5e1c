"""One file for each kind of rule. `decide` puts them in order."""
