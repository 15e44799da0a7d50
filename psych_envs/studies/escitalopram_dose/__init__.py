"""EscitalopramDose beside its paper."""
