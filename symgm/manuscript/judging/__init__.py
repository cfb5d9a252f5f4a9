"""From one step of a derivation to its verdict."""
