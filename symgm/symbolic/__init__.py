"""Named rules for integrals, sums, limits and expansions; tidying; proving."""
