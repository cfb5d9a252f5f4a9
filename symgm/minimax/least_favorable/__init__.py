"""The search for a least favorable prior, in double precision. Nothing here is proven."""
