"""What a general claim means: which of its names are data, arrays, events or random, and their shapes."""
