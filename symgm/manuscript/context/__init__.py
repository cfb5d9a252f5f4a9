"""What the text says of its names: their kinds, ranges and laws, and the equations that they obey."""
