"""From a source and checked options to itemsets and rules."""
