"""The HTML report and the server that provides its data."""
