"""Proven enclosures, in Arb's ball arithmetic (Johansson, IEEE Transactions on Computers 66, 2017)."""
