"""The linear risk, and the bound ρ* on what a linear rule loses, as exact formulas in a class's symbols."""
