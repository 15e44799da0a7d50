"""Circadian beside its paper."""
