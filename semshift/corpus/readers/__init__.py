"""Readers that convert input files of any supported format into one stream of dated documents."""
