"""Off-policy evaluation: estimates from logged data, beside the simulator's true value."""
