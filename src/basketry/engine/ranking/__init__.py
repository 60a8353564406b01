"""The order of results, and the best of them."""
