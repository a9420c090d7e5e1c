"""`crossgate install` and `uninstall`: edits that merge with what is there and can be taken back."""
