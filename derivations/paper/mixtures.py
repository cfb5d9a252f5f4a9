"""Section 1: well-known priors are normal scale mixtures.

For the Student and Laplace priors, the normal density is averaged over the mixing law. The mixing laws of the
logistic and hyperbolic-secant priors are known by their Laplace transforms, so characteristic functions are
compared. Those transforms do belong to laws: each is a product of transforms 1/(1 + cu) of exponential laws.
"""

from symgm import All, Claim, Equal, in_closed_form


def mixed(name: str, law: str, derived: str, known: str, where: str) -> Claim:
    return Equal(name, lambda: in_closed_form(derived, f"{where}, tau ~ {law}"), known, where=where)


def by_density(name: str, law: str, density: str) -> Claim:
    return mixed(f"{name} density", law, "E[exp(-x^2/(2*tau))/sqrt(2*pi*tau)]", density, "x>0, m>0")


def by_transform(name: str, law: str, density: str, mean: str) -> list[Claim]:
    """Return the claims on a law whose τ is a sum, over k, of independent exponentials with this `mean`."""
    transform, where = "E[exp(-w^2*tau/2)]", "w integer, 1<=w<=2"
    fourier = f"2*Integral(cos(w*x)*{density}, (x, 0, oo))"
    product = f"exp(-Sum(log(1 + {mean}*w^2/2), (k, 1, oo)))"
    return [
        mixed(f"{name} characteristic function", law, transform, fourier, where),
        mixed(f"{name} transform as a product", law, transform, product, where),
    ]


student = "gamma((m+1)/2)/(gamma(m/2)*sqrt(m*pi))*(1 + x^2/m)^(-(m+1)/2)"

claims = [
    All(
        "intro-mixtures",
        [
            by_density("Student", "StudentMixing(m, 1)", student),
            by_density("Laplace", "LaplaceMixing(1)", "exp(-x)/2"),
            *by_transform("logistic", "LogisticMixing(1)", "exp(-x)/(1 + exp(-x))^2", "2/k^2"),
            *by_transform("secant", "SechMixing(1)", "1/(2*cosh(pi*x/2))", "8/(pi*(2*k-1))^2"),
        ],
        says="The Student, Laplace, logistic and hyperbolic-secant priors are normal scale mixtures.",
    )
]
