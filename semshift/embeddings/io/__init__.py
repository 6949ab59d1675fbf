"""Imports and exports word vector files."""
