"""Converts surface words to ranked terms. `vocabulary.py` runs the steps in order."""
