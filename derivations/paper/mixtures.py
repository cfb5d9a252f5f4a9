"""Section 1: well-known priors are normal scale mixtures.

For the Student and Laplace priors, the normal density is averaged over the mixing law. The mixing laws of the
logistic and hyperbolic-secant priors are known by their Laplace transforms, so characteristic functions are
compared. Those transforms do belong to laws: each is a product of transforms 1/(1 + cu) of exponential laws.
"""

from symgm.claims.claim import All, Holds

NORMAL = "exp(-x^2/(2*tau))/sqrt(2*pi*tau)"
CHARACTERISTIC = "E[exp(-w^2*tau/2)]"

claims = [
    All(
        "intro-mixtures",
        [
            Holds(
                "Student density",
                f"E[{NORMAL}] = gamma((m+1)/2)/(gamma(m/2)*sqrt(m*pi))*(1 + x^2/m)^(-(m+1)/2)",
                where="tau ~ StudentMixing(m, 1)",
            ),
            Holds("Laplace density", f"E[{NORMAL}] = exp(-x)/2", where="x>0, tau ~ LaplaceMixing(1)"),
            Holds(
                "logistic characteristic function",
                f"{CHARACTERISTIC} = 2*Integral(cos(w*x)*exp(-x)/(1 + exp(-x))^2, (x, 0, oo))",
                where="0<w<3, tau ~ LogisticMixing(1)",
            ),
            Holds(
                "logistic product",
                f"-log({CHARACTERISTIC}) = Sum(log(1 + w^2/k^2), (k, 1, oo))",
                where="0<w<3, tau ~ LogisticMixing(1)",
            ),
            Holds(
                "secant characteristic function",
                f"{CHARACTERISTIC} = Integral(cos(w*x)/cosh(pi*x/2), (x, 0, oo))",
                where="0<w<3, tau ~ SechMixing(1)",
            ),
            Holds(
                "secant product",
                f"-log({CHARACTERISTIC}) = Sum(log(1 + (2*w/(pi*(2*k-1)))^2), (k, 1, oo))",
                where="0<w<3, tau ~ SechMixing(1)",
            ),
        ],
        says="The Student, Laplace, logistic and hyperbolic-secant priors are normal scale mixtures.",
    )
]
