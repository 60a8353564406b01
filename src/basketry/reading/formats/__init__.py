"""Each kind of file or frame, as a table or as tokens."""
