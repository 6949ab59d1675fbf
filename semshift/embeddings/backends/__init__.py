"""Trainers and CPU kernels for word embeddings with negative sampling."""
