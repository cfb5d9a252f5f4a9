"""What to tell someone who calls a function that the language does not have."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

SPELLING_CUTOFF = 0.75  # how alike a function's name must be to a misspelt one, to be suggested

# What R, SciPy, Mathematica and textbooks call things, in small letters.
_ELSEWHERE = {
    "phi": "Phi(x), or for the normal density pdf(Normal(0, 1), x)",
    "ndtr": "Phi(x)",
    "probit ndtri phiinv invphi": "quantile(Normal(0, 1), q)",
    "logit": "log(p/(1-p))",
    "expit sigmoid": "1/(1 + exp(-x))",
    "choose comb ncr": "binomial(n, k)",
    "lgamma gammaln": "loggamma(x)",
    "psi": "digamma(x)",
    "trigamma": "polygamma(1, x)",
    "gammainc": "lowergamma(a, x)",
    "ibeta": "betainc_regularized(a, b, 0, x)",
    "log2 log10": "log(x, base)",
    "pmf density": "pdf(LAW, x)",
    "sf survival": "1 - cdf(LAW, x)",
    "ppf icdf invcdf median": "quantile(LAW, q)",
    "root solve nsolve fsolve uniroot brentq": "findroot(f, (x, a, b))",
    "integrate int quad": "Integral(f, (x, a, b))",
    "derivative": "diff(f, x)",
    "lim": "Limit(f, x, a)",
    "taylor": "series(f, x, a, n)",
    "maximize maximum": "sup(f, (x, a, b))",
    "minimize minimum": "inf(f, (x, a, b))",
    "mean expectation": "E[f], with a law in the conditions",
    "variance var sd": "Var[f], with a law in the conditions",
    "covariance cov": "Cov[f, g], with laws in the conditions",
    "prob probability": "P[event], with a law in the conditions",
}
# R's names of laws, and others that are common.
LAW_SYNONYMS = {
    synonym: law
    for law, synonyms in {
        "Normal": "norm gauss gaussian",
        "StudentT": "t student",
        "ChiSquared": "chisq chi2 chisquare",
        "FisherF": "f fisher fratio",
        "Gamma": "gamma gam",
        "Beta": "beta",
        "Binomial": "binom bin",
        "Poisson": "pois poi po",
        "Exponential": "exp expon",
        "Uniform": "unif u",
        "LogNormal": "lnorm",
        "Logistic": "logis",
        "Cauchy": "cauchy",
        "Weibull": "weibull",
        "Geometric": "geom",
        "NegativeBinomial": "nbinom negbin",
        "Hypergeometric": "hyper hypergeom",
        "InverseGamma": "invgamma",
        "Laplace": "doubleexponential",
        "NoncentralChiSquared": "ncx2",
        "NoncentralT": "nct",
        "NoncentralF": "ncf",
    }.items()
    for synonym in synonyms.split()
}
_CALLS = {"pdf": "pdf({}(…), x)", "cdf": "cdf({}(…), x)", "inv": "quantile({}(…), q)"}
_CALLS |= {"d": _CALLS["pdf"], "p": _CALLS["cdf"], "q": _CALLS["inv"]}


def hint_for(name: str, known: Iterable[str]) -> str:
    """Return advice for a call of `name`, which is none of the `known` functions.

    >>> hint_for("qt", ["sqrt"])
    'did you mean quantile(StudentT(…), q)?'
    """
    small, by_small = name.lower(), {x.lower(): x for x in known}
    meant = [form for names, form in _ELSEWHERE.items() if small in names.split()]
    for pattern in (r"(?P<call>[dpq])(?P<law>\w+)", r"(?P<law>\w+?)_?(?P<call>pdf|cdf|inv)"):  # R and MATLAB
        if (match := re.fullmatch(pattern, name)) and match["law"] in LAW_SYNONYMS:
            meant.append(_CALLS[match["call"]].format(LAW_SYNONYMS[match["law"]]))
    is_like_law = re.fullmatch(r"[A-Z][a-z]{2}\w+", name)
    close = get_close_matches(small, by_small, n=1, cutoff=0.85 if is_like_law else SPELLING_CUTOFF)
    if meant := meant or [by_small[x] for x in close]:
        return f"did you mean {meant[0]}?"
    if is_like_law:
        return f"if it is a law, write cdf({name}(…), x) or the like, or the condition X ~ {name}(…)"
    return f"for a product, write {name}*(…)" + f", or add the condition “{name} function”" * (len(name) == 1)
