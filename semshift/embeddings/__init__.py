"""Word vectors for each period, trained from a corpus or read from files."""
