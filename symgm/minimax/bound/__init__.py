"""The linear risk r_L and the bound ρ* on r_L/r_Γ, as exact formulas (Vidakovic and DasGupta, Theorem 3.1).

Nothing is rounded. Numbers only choose which proof to try and check results, with one exception: that a limit
of densities still has the mass 1 is accepted from its numerical value at sample points.
"""
