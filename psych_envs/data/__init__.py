"""Cohorts, patient files and offline datasets."""
