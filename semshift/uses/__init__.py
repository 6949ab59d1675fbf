"""Sampling and encoding of uses. A use is one occurrence of a word in a sentence."""
