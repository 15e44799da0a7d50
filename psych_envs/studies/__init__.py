"""Each environment beside its sources: reproductions, fits and virtual trials."""
