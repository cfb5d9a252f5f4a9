"""The extreme members of a class."""
