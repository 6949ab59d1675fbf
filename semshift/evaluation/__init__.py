"""The experiments of both papers, and the planted-change check."""
