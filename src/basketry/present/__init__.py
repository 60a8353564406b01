"""Results for people: in a terminal, a notebook or a page."""
