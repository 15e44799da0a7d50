"""EscitalopramPKPD beside published trials."""
