"""X is minimax."""

import sympy as sp

from symgm import All, Equal, Skipped, minimax_limit, symbols

sigma, loss = (sp.ImmutableMatrix(2, 2, symbols(f"{m}11 {m}12 {m}12 {m}22")) for m in "sm")

claims = [
    Skipped("minimax-lemma", "a general theorem about all rules and sequences of priors"),
    Skipped("minimax-X", "it compares X with all rules; it follows from the lemma and from minimax-limit"),
    All(
        "minimax-limit",
        [Equal("any Σ and M in two dimensions", lambda: minimax_limit(sigma, loss), (sigma * loss).trace())],
        instances=True,
        says="The Bayes risks under N(0, i²I) tend to tr(ΣM), the constant risk of X.",
    ),
    Skipped("admissible-n2", "a theorem that compares X with all rules; the lectures put off its proof"),
]
