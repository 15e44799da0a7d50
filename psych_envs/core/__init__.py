"""What every environment shares: declarations, noise and the batch engine."""
