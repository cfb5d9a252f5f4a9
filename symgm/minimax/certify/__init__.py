"""Proven upper bounds on one rule's risk over a whole class of priors."""
