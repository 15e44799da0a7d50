"""LithiumTDM beside published trials."""
