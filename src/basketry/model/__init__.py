"""The nouns: baskets, itemsets and rules, and what their ids and units stand for."""
