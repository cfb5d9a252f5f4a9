"""The two bundled documents, re-derived and checked."""
