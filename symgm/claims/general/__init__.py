"""The verdict on a general claim, from its instances."""
