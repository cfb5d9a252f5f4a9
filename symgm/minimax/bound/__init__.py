"""The linear risk, and the bound on what a linear rule loses (Vidakovic and DasGupta, Theorem 3.1)."""
