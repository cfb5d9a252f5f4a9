"""Finitely many atoms in place of a law that bayes/ cannot discretize. Their error is only estimated."""
