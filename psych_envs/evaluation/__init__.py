"""Paired rollouts, baselines, oracles and intervals."""
