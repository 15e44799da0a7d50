"""Explanations of a policy, and recommendations from records."""
