"""Small tools that know nothing of baskets."""
