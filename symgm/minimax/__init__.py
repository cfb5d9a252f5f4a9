"""Bayes and Γ-minimax estimation of a normal mean under scale mixtures of normal priors.

The model is X | θ ~ N(θ, I) in p dimensions, θ | τ ~ N(0, τI), and τ ~ G, with the loss ‖δ(X) − θ‖². The law
G is only known to lie in a class, which gives a class Γ of priors (Vidakovic and DasGupta, 1991, Linear
versus nonlinear rules for mixture normal priors). A law is a weighted sum of `Part`s, as in laws/law.py.

    r(G)     the Bayes risk of G                r_Γ     the Γ-minimax risk, min over δ of max over G
    r_L      the same among linear rules        ρ, ρ*   r_L/r_Γ, and the paper's upper bound on it
    u        the hyperparameter 1/(1 + τ)       x, f    ‖X‖, and its marginal density
    ψ(x)     how far a rule moves X towards 0   D(u)    a rule's risk given u, minus the risk p of X itself

For any mixture G of members of the class, r(G) ≤ r_Γ ≤ the worst risk of G's Bayes rule over the class, and
the two bounds meet if G is least favorable. `solve.py` goes from a class to that bracket in five steps.

1. `bound/` finds r_L and ρ* as exact formulas, and `problem.py` rescales the class to the model above.
2. `members/` describes the class's extreme points, exactly.
3. `least_favorable/` searches for G among their mixtures, in doubles. It only suggests.
4. `certify/` checks G and proves both bounds in balls, with the Bayes risks and rules of `bayes/`. If the
   members are not discrete, they are approximated by `estimates/`, and the bracket is marked as an estimate.
5. `solution.py` states the result in the user's terms.

`single.py` does the same for one law, and `quantities.py` holds the public functions.

An argument `bits` asks for an absolute error of about p·2^−bits. A small number that is added to it, or to a
precision, is a margin for errors that add up. It affects how wide a ball is, and never whether it is true.
"""
