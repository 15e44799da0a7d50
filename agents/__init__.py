"""Learners, their networks, training and run folders."""
