"""The points at which a counterexample to a claim is sought."""
