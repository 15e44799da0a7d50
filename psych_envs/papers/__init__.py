"""Reproducing the papers, and refitting the constants that they leave out."""
