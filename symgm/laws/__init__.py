"""Laws of τ, classes of them, and their expectations."""
