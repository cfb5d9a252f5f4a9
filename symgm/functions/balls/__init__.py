"""Algorithms on Arb balls for the functions on which Arb alone fails or is slow."""
