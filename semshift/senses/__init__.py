"""The senses of a term: groups of its uses, their shares over time, and their typical sentences."""
