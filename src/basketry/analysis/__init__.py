"""A category manager's questions, answered from counts and rules."""
