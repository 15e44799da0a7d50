"""Figures and HTML pages, drawn from stored results only."""
