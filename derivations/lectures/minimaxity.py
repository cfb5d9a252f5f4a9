"""X is minimax."""

from symgm import All, Holds, Skipped

MODEL = r"M, \Sigma positive definite, X \sim N(\theta, \Sigma)"

claims = [
    Skipped("minimax-lemma", "a general theorem about all rules and sequences of priors"),
    Skipped("minimax-X", "it compares X with all rules; it follows from the lemma and from minimax-limit"),
    All(
        "minimax-limit",
        [
            Holds(
                "the risk of X",
                r"\mathbb{E}[(X - \theta)' M (X - \theta)] = \operatorname{tr}(\Sigma M)",
                where=rf"{MODEL}, \theta vector",
            ),
            Holds(
                "the Bayes risks",
                r"\lim_{t \to \infty} \operatorname{tr}[M t^2 (\Sigma + t^2 I)^{-1} \Sigma]"
                r" = \operatorname{tr}(\Sigma M)",
                where=r"M, \Sigma positive definite",  # the posterior covariance is that of conjugate-cov
            ),
        ],
        says="The Bayes risks under N(0, i²I) tend to tr(ΣM), the constant risk of X.",
    ),
    Skipped("admissible-n2", "a theorem that compares X with all rules; the lectures put off its proof"),
]
