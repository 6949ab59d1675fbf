"""Sequence models: networks, LightningModules and their data."""
