"""The named laws. Each is declared in the language that users write, so nothing else knows it by name."""

from dataclasses import dataclass

from symgm.laws.moment_classes import CLASSES


@dataclass(frozen=True)
class NamedLaw:
    """A law's `parameters` in order, their `domain`, and its definition. A `scale` may come as a `rate`."""

    parameters: str
    domain: str
    law: str


def _density(parameters: str, domain: str, f: str, support: str = "0, oo") -> NamedLaw:
    return NamedLaw(parameters, domain, f"Density({f}, (t, {support}))")


def _mass(parameters: str, domain: str, f: str, support: str) -> NamedLaw:
    return NamedLaw(parameters, domain, f"Mass({f}, (t, {support}))")


def _on_line(f: str) -> NamedLaw:
    return NamedLaw("mu scale", "scale > 0", f"Shifted(Scaled(Density({f}, (t, -oo, oo)), scale), mu)")


_SHAPED = "shape scale", "shape, scale > 0"
_SCALED = "scale", "scale > 0"
_STUDENT = "gamma((df+1)/2)/(sqrt(pi*df)*gamma(df/2))*(1 + t^2/df)^(-(df+1)/2)"
_NONCENTRAL = "delta^2*t^2/(2*(df+t^2))"

LAWS: dict[str, NamedLaw] = {
    "Bernoulli": NamedLaw("p", "0 <= p <= 1", "(1-p)*Point(0) + p*Point(1)"),
    "Binomial": _mass("n p", "n positive integer, 0 < p < 1", "binomial(n, t)*p^t*(1-p)^(n-t)", "0, n"),
    "BetaBinomial": _mass(
        "n a b", "n positive integer, a, b > 0", "binomial(n, t)*beta(t+a, n-t+b)/beta(a, b)", "0, n"
    ),
    "DiscreteUniform": _mass("a b", "a, b integer, a <= b", "1/(b-a+1)", "a, b"),
    "Geometric": _mass("p", "0 < p < 1", "p*(1-p)^(t-1)", "1, oo"),
    "Hypergeometric": _mass(
        "N K n",
        "N, K, n positive integer, K <= N, n <= N",
        "binomial(K, t)*binomial(N-K, n-t)/binomial(N, n)",
        "0, n",
    ),
    "Logarithmic": _mass("p", "0 < p < 1", "-p^t/(t*log(1-p))", "1, oo"),
    "NegativeBinomial": _mass("r p", "r > 0, 0 < p < 1", "binomial(t+r-1, t)*p^r*(1-p)^t", "0, oo"),
    "Poisson": _mass("lambda", "lambda > 0", "exp(-lambda)*lambda^t/factorial(t)", "0, oo"),
    "YuleSimon": _mass("shape", "shape > 0", "shape*beta(t, shape+1)", "1, oo"),
    "Zeta": _mass("s", "s > 1", "t^(-s)/zeta(s)", "1, oo"),
    # On a bounded interval.
    "Arcsine": _density("a b", "a < b", "1/(pi*sqrt(t-a)*sqrt(b-t))", "a, b"),
    "Beta": _density("a b", "a, b > 0", "t^(a-1)*(1-t)^(b-1)/beta(a, b)", "0, 1"),
    "Kumaraswamy": _density("a b", "a, b > 0", "a*b*t^(a-1)*(1-t^a)^(b-1)", "0, 1"),
    "LogUniform": _density("a b", "0 < a < b", "1/(t*log(b/a))", "a, b"),
    "MarchenkoPastur": _density(
        "ratio scale",
        "0 < ratio < 1, scale > 0",
        "sqrt((scale*(1+sqrt(ratio))^2 - t)*(t - scale*(1-sqrt(ratio))^2))/(2*pi*scale*ratio*t)",
        "scale*(1-sqrt(ratio))^2, scale*(1+sqrt(ratio))^2",
    ),
    "Power": _density(*_SHAPED, "shape*t^(shape-1)/scale^shape", "0, scale"),
    "Semicircle": _density("a b", "a < b", "8*sqrt((t-a)*(b-t))/(pi*(b-a)^2)", "a, b"),
    "Triangular": NamedLaw(
        "a b mode",
        "a <= mode <= b, a < b",
        "(mode-a)/(b-a)*Density(2*(t-a)/(mode-a)^2, (t, a, mode))"
        " + (b-mode)/(b-a)*Density(2*(b-t)/(b-mode)^2, (t, mode, b))",
    ),
    "Uniform": _density("a b", "a < b", "1/(b-a)", "a, b"),
    # With light tails.
    "Chi": NamedLaw("df", "df > 0", "Nakagami(df/2, df)"),
    "ChiSquared": NamedLaw("df", "df > 0", "Gamma(df/2, 2)"),
    "Exponential": NamedLaw(*_SCALED, "Gamma(1, scale)"),
    "Gamma": _density(*_SHAPED, "t^(shape-1)*exp(-t/scale)/(gamma(shape)*scale^shape)"),
    "HalfNormal": _density(*_SCALED, "sqrt(2/pi)*exp(-t^2/(2*scale^2))/scale"),
    "InverseGaussian": _density(
        "mean shape", "mean, shape > 0", "sqrt(shape/(2*pi*t^3))*exp(-shape*(t-mean)^2/(2*mean^2*t))"
    ),
    "LogNormal": _density("mu sigma", "sigma > 0", "exp(-(log(t)-mu)^2/(2*sigma^2))/(t*sigma*sqrt(2*pi))"),
    "Maxwell": _density(*_SCALED, "sqrt(2/pi)*t^2*exp(-t^2/(2*scale^2))/scale^3"),
    "Nakagami": _density(
        "shape spread",
        "shape, spread > 0",
        "2*(shape/spread)^shape*t^(2*shape-1)*exp(-shape*t^2/spread)/gamma(shape)",
    ),
    "Rayleigh": _density(*_SCALED, "t*exp(-t^2/(2*scale^2))/scale^2"),
    "Weibull": _density(*_SHAPED, "shape/scale*(t/scale)^(shape-1)*exp(-(t/scale)^shape)"),
    # With tails like a power.
    "BetaPrime": _density("a b", "a, b > 0", "t^(a-1)*(1+t)^(-a-b)/beta(a, b)"),
    "FisherF": NamedLaw("df1 df2", "df1, df2 > 0", "Scaled(BetaPrime(df1/2, df2/2), df2/df1)"),
    "Frechet": _density(*_SHAPED, "shape/scale*(t/scale)^(-shape-1)*exp(-(t/scale)^(-shape))"),
    "HalfCauchy": _density(*_SCALED, "2*scale/(pi*(scale^2 + t^2))"),
    "InverseChiSquared": NamedLaw("df", "df > 0", "InverseGamma(df/2, 1/2)"),
    "InverseGamma": _density(*_SHAPED, "scale^shape*t^(-shape-1)*exp(-scale/t)/gamma(shape)"),
    "Levy": NamedLaw(*_SCALED, "InverseGamma(1/2, scale/2)"),
    "LogLogistic": _density(*_SHAPED, "shape*scale^shape*t^(shape-1)/(scale^shape + t^shape)^2"),
    "Lomax": _density(*_SHAPED, "shape*scale^shape*(scale + t)^(-shape-1)"),
    "Pareto": _density(*_SHAPED, "shape*scale^shape*t^(-shape-1)", "scale, oo"),
    "Stable": NamedLaw(
        "index scale", "0 < index < 1, scale > 0", "Scaled(Transform(exp(-t^index), t), scale)"
    ),
    # On the whole line.
    "Cauchy": _on_line("1/(pi*(1 + t^2))"),
    "Gumbel": _on_line("exp(-t - exp(-t))"),
    "Laplace": _on_line("exp(-Abs(t))/2"),
    "Logistic": _on_line("exp(-t)/(1 + exp(-t))^2"),
    "Normal": _density("mu sigma", "sigma > 0", "exp(-(t-mu)^2/(2*sigma^2))/(sigma*sqrt(2*pi))", "-oo, oo"),
    "StudentT": _density("df", "df > 0", _STUDENT, "-oo, oo"),
    # Noncentral, with the noncentrality that R calls ncp.
    "NoncentralBeta": _density(
        "a b lambda",
        "a, b > 0, lambda >= 0",
        "t^(a-1)*(1-t)^(b-1)/beta(a, b)*exp(-lambda/2)*hyper([a+b], [a], lambda*t/2)",
        "0, 1",
    ),
    "NoncentralChiSquared": _density(
        "df lambda",
        "df > 0, lambda >= 0",
        "t^(df/2-1)*exp(-t/2)/(2^(df/2)*gamma(df/2))*exp(-lambda/2)*hyper([], [df/2], lambda*t/4)",
    ),
    "NoncentralF": NamedLaw(
        "df1 df2 lambda",
        "df1, df2 > 0, lambda >= 0",
        "Scaled(Density(t^(df1/2-1)*(1+t)^(-df1/2-df2/2)/beta(df1/2, df2/2)*exp(-lambda/2)"
        "*hyper([df1/2+df2/2], [df1/2], lambda*t/(2*(1+t))), (t, 0, oo)), df2/df1)",
    ),
    "NoncentralT": _density(
        "df delta",
        "df > 0",
        f"{_STUDENT}*exp(-delta^2/2)*(hyper([(df+1)/2], [1/2], {_NONCENTRAL}) + sqrt(2)*delta*t/sqrt(df+t^2)"
        f"*gamma(df/2+1)/gamma((df+1)/2)*hyper([df/2+1], [3/2], {_NONCENTRAL}))",
        "-oo, oo",
    ),
    # The laws of τ under which θ has a well-known prior with this scale.
    "CauchyMixing": NamedLaw(*_SCALED, "StudentMixing(1, scale)"),
    "HorseshoeMixing": NamedLaw(*_SCALED, "Scaled(BetaPrime(1/2, 1/2), scale^2)"),
    "LaplaceMixing": NamedLaw(*_SCALED, "Exponential(2*scale^2)"),
    "LogisticMixing": NamedLaw(*_SCALED, "Scaled(Transform(pi*sqrt(2*t)/sinh(pi*sqrt(2*t)), t), scale^2)"),
    "SechMixing": NamedLaw(*_SCALED, "Scaled(Transform(1/cosh(sqrt(2*t)), t), scale^2)"),
    "StudentMixing": NamedLaw("df scale", "df, scale > 0", "InverseGamma(df/2, df*scale^2/2)"),
}

# Short formulas for what a definition gives only as an integral or a sum. t is the variable of the innermost
# Density, Mass or Transform, within its support. The names with _tail are those of
# functions/distributions.py.
CDFS = {
    "Arcsine": "2*asin(sqrt((t-a)/(b-a)))/pi",
    "Beta": "beta_prime_tail(-1, a, b, t/(1-t))",
    "BetaPrime": "beta_prime_tail(-1, a, b, t)",
    "Binomial": "Piecewise((0, p = 1), (beta_prime_tail(1, t+1, n-t, p/(1-p)), True))",
    "Cauchy": "1/2 + atan(t)/pi",
    "DiscreteUniform": "(t-a+1)/(b-a+1)",
    "Exponential": "1 - exp(-t/scale)",
    "Frechet": "exp(-(t/scale)^(-shape))",
    "Gamma": "gamma_tail(-1, shape, t/scale)",
    "Geometric": "1 - (1-p)^t",
    "Gumbel": "exp(-exp(-t))",
    "HalfCauchy": "2*atan(t/scale)/pi",
    "HalfNormal": "erf(t/(sqrt(2)*scale))",
    "InverseGamma": "gamma_tail(1, shape, scale/t)",
    "InverseGaussian": "Phi(sqrt(shape/t)*(t/mean-1)) + exp(2*shape/mean)*Phi(-sqrt(shape/t)*(t/mean+1))",
    "Kumaraswamy": "1 - (1-t^a)^b",
    "Laplace": "Piecewise((exp(t)/2, t < 0), (1 - exp(-t)/2, True))",
    "Logistic": "1/(1 + exp(-t))",
    "LogLogistic": "1/(1 + (t/scale)^(-shape))",
    "LogNormal": "Phi((log(t)-mu)/sigma)",
    "LogUniform": "log(t/a)/log(b/a)",
    "Lomax": "1 - (1 + t/scale)^(-shape)",
    "Maxwell": "gamma_tail(-1, 3/2, t^2/(2*scale^2))",
    "Nakagami": "gamma_tail(-1, shape, shape*t^2/spread)",
    "NegativeBinomial": "Piecewise((1, p = 1), (beta_prime_tail(-1, r, t+1, p/(1-p)), True))",
    "NoncentralBeta": "noncentral_beta_prime_tail(-1, a, b, lambda/2, t/(1-t))",
    "NoncentralChiSquared": "noncentral_gamma_tail(-1, df/2, lambda/2, t/2)",
    "NoncentralF": "noncentral_beta_prime_tail(-1, df1/2, df2/2, lambda/2, t)",
    "NoncentralT": "noncentral_student_tail(-1, df, delta, t)",
    "Normal": "Phi((t-mu)/sigma)",
    "Pareto": "1 - (scale/t)^shape",
    "Poisson": "gamma_tail(1, t+1, lambda)",
    "Power": "(t/scale)^shape",
    "Rayleigh": "1 - exp(-t^2/(2*scale^2))",
    "Semicircle": "beta_prime_tail(-1, 3/2, 3/2, (t-a)/(b-t))",
    "StudentT": "student_tail(-1, df, t)",
    "Uniform": "(t-a)/(b-a)",
    "Weibull": "1 - exp(-(t/scale)^shape)",
    "YuleSimon": "1 - t*beta(t, shape+1)",
    "Zeta": "1 - zeta(s, t+1)/zeta(s)",
    # Of the two forms of a theta series, each converges fast on its own side (Biane, Pitman and Yor, 2001).
    "LogisticMixing": "Piecewise((2*sqrt(2*pi/t)*Sum(exp(-(2*k+1)^2*pi^2/(2*t)), (k, 0, oo)), t < 4),"
    " (1 + 2*Sum((-1)^k*exp(-k^2*t/2), (k, 1, oo)), True))",
    "SechMixing": "Piecewise((2*Sum((-1)^k*erfc((2*k+1)/sqrt(2*t)), (k, 0, oo)), t < 1),"
    " (1 - 4/pi*Sum((-1)^k/(2*k+1)*exp(-(2*k+1)^2*pi^2*t/8), (k, 0, oo)), True))",
    # Zolotarev's integral.
    "Stable": "Integral(exp(-(sin(index*u)/(t*sin(u)))^(index/(1-index))*sin((1-index)*u)/sin(u)),"
    " (u, 0, pi))/pi",
}
# The quantiles, at the probability t, that do not follow by solving one of those for its variable.
QUANTILES = {"Laplace": "Piecewise((log(2*t), t < 1/2), (-log(2 - 2*t), True))"}
# The edges of a domain at which the law is a single point. They count only where they are asked for.
DEGENERATE = {
    "Binomial": {"0 < p": "0", "p < 1": "n", "n > 0": "0"},
    "Geometric": {"p < 1": "1"},
    "NegativeBinomial": {"p < 1": "0"},
    "Poisson": {"lambda > 0": "0"},
}
# The supports that are narrower than the range in the definition.
SUPPORTS = {"Hypergeometric": ("Max(0, n+K-N)", "Min(n, K)")}

# The forms that `laws/read.py` reads by itself, with their parameters.
FORMS = {
    "Point": "c",
    "Density": "f (t,a,b)",
    "Mass": "f (t,a,b)",
    "Transform": "L s",
    "Scaled": "law c",
    "Shifted": "law c",
    "Truncated": "law a b",
}
PARAMETERS = (
    FORMS | {name: law.parameters for name, law in LAWS.items()} | {name: c[0] for name, c in CLASSES.items()}
)


def usage(name: str) -> str:
    """Return how the law is called, such as "Gamma(shape, scale)"."""
    return f"{name}({PARAMETERS[name].replace(' ', ', ')})"
