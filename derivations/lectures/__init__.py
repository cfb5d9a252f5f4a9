"""Lectures 3 and 4 on the normal means problem (spring 2009)."""
