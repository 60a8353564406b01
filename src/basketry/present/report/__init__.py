"""`report`: one HTML page of findings, for people who do not mine."""
