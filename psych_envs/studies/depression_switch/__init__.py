"""DepressionSwitch beside its paper and published trials."""
