"""Rules that give closed forms of integrals and sums."""
