"""The four forms that a conditional database can take."""
