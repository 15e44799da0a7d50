"""MoodStabilizer beside its paper."""
