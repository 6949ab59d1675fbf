"""Presentation of a run: terminal output, plots, the HTML report and experiment tracking."""
