"""A real patient's file: reading it, red flags and recommendations."""
