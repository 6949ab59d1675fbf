"""Atomic writes, the cache, the run directory, its manifest, and migrations from earlier formats."""
