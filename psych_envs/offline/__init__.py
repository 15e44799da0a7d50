"""Offline datasets, their formats, and off-policy evaluation."""
