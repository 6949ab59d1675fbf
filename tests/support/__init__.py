"""Helper functions and constants that several test modules share. Shared fixtures are in `conftest.py`."""
