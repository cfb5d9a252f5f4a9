"""Enclosures of a function over a whole region: a complex box, a real interval, or all large arguments."""
