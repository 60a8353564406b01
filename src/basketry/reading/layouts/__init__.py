"""Tables and tokens as baskets, for each layout but order lines."""
