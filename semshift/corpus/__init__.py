"""Dated text, tokenized once and stored as integer arrays."""
