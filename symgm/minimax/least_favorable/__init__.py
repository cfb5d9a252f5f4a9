"""The search for a least favorable prior, by column generation (Kempthorne, 1987), mostly in doubles.

Nothing here has an error bound. A mistake can only widen a proven bracket, but it can falsify an estimate.
"""
