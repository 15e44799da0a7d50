"""Environments x agents x seeds, with statistics that count both seeds and patients."""
