import contextlib

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import InputError, parse, symbols, to_text
from symgm.formula.functions import FUNCTIONS
from symgm.formula.read import parse_claim, parse_conditions, parse_law, parse_matrix
from symgm.formula.typeset import to_latex
from symgm.numeric.sampling import allows


def rows(text):
    return [tuple(part.strip() for part in line.split("  ::  ")) for line in text.strip().splitlines()]


READ = r"""
\frac{mS^2}{mS^2 + m - 2}  ::  m*S^2/(m*S^2+m-2)
\frac{p}{t(1+t)}  ::  p/(t*(1+t))
d \cdot p + t^{2}p  ::  d*p + t^2*p
\frac12 + \dfrac1x + \tfrac{a}b - \frac\pi2  ::  1/2 + 1/x + a/b - pi/2
\left(\frac{mS^2}{2}\right)^{\frac{m}{2}} e^{\frac{mS^2}{2}}  ::  (m*S^2/2)^(m/2)*exp(m*S^2/2)
\Gamma\left(1 - \frac{m}{2}, x\right)\Gamma(m).  ::  uppergamma(1-m/2, x)*gamma(m)
\gamma(a,x) + \gamma(1-\gamma) + B(a,b) + \mathrm{B}(a,1)  ::  lowergamma(a,x)+gamma*(1-gamma)+beta(a,b)+beta(a,1)
\ln^2 x + \log_2 8x + \ln\ln x + \log(x)^2  ::  log(x)^2 + log(8*x, 2) + log(log(x)) + log(x)^2
\log(Mm) - 2\ln m  ::  log(M*m) - 2*log(m)
\frac{\ln \frac{1+c+Z}{1+c-Z}}{2Z}  ::  log((1+c+Z)/(1+c-Z))/(2*Z)
2\sin x\cos 2\pi x + \sin x/x + \ln x\, e^{-x}  ::  2*sin(x)*cos(2*pi*x) + sin(x)/x + log(x)*exp(-x)
\sin{\left(x \right)}^{2} + \cos{x} + \ln\Gamma(x) + \ln|x|  ::  sin(x)^2 + cos(x) + log(gamma(x)) + log(Abs(x))
\exp\left\{-\frac{x^2}{2}\right\} + \mathrm{e}^x + {\rm e}^{2}  ::  exp(-x^2/2) + exp(x) + exp(2)
\rho^* \rho^{\star} r_\Gamma^* r^{*}_{\Gamma} t_0 t_{0} x^2_1  ::  rho_star^2*r_Gamma_star^2*t0^2*x1^2
\hat\theta_n + \overline{X} + \varepsilon + Λ + \rho_{\max}  ::  theta_hat_n + X_bar + epsilon + Lambda + rho_max
\int_0^\infty t^{a-1}e^{-t}\,\mathrm{d}t  ::  Integral(t^(a-1)*exp(-t), (t, 0, oo))
\int_c^{2t_0-c} \frac{t}{1+t} dt + 1  ::  Integral(t/(1+t), (t, c, 2*t0-c)) + 1
\int^1_0 \frac{x\,dx}{1+x} - x  ::  Integral(x/(1+x), (x, 0, 1)) - x
\int_0^1 \frac{{\rm d}u}{\sqrt{u}} + \int_1^2 dx/x  ::  Integral(1/sqrt(u), (u, 0, 1)) + Integral(1/x, (x, 1, 2))
\int_0^1\int_0^x x + y\,dy\,dx  ::  Integral(x + y, (y, 0, x), (x, 0, 1))
\int_{\mathbb R} e^{-x^2}dx\int_0^\pi\sin\theta\,d\theta  ::  Integral(exp(-x^2), (x,-oo,oo))*Integral(sin(theta), (theta,0,pi))
\sum_{k=0}^{\infty}\frac{x^k}{k!} - 1  ::  Sum(x^k/factorial(k), (k, 0, oo)) - 1
\sum\limits_{k\ge1} k2^{-k} + \sum_{0<j<n} j  ::  Sum(k*2^(-k), (k, 1, oo)) + Sum(j, (j, 1, n-1))
\lim_{x\to0^+} x\ln x + \lim_{n\to+\infty}(1+1/n)^n  ::  Limit(x*log(x), x, 0, '+') + Limit((1+1/n)^n, n, oo)
\lim_{x\to\frac{1}{2}^{-}} x + \lim_{x\uparrow 1}x  ::  Limit(x, x, 1/2, '-') + Limit(x, x, 1, '-')
\sup_{0<\sigma\le S} \sigma^2 + \min_{x>0} e^x  ::  sup(sigma^2, (sigma, 0, S)) - sup(-exp(x), (x, 0, oo))
\arg\max_{x\in[0,1]} x(1-x)  ::  argmax(x*(1-x), (x, 0, 1))
\frac{d}{dx} x e^x + \frac{\mathrm{d}^2}{\mathrm{d}x^2}\left(x^3\right)  ::  diff(x*exp(x), x) + diff(x^3, x, 2)
\frac{\partial^2 x^2y}{\partial x\,\partial y} + \frac{d+1}{dx}  ::  diff(x^2*y, x, y) + (d+1)/(d*x)
\binom nk + {n \choose 2} + {a \over b} + (a)_k + (1-x)_+  ::  binomial(n,k)+binomial(n,2)+a/b+rf(a,k)+Max(1-x,0)
\sqrt[3]{x} + \sqrt2 + |x||y| + \bigl|1-|x|\bigr| + \lfloor x\rfloor  ::  x^(1/3)+sqrt(2)+Abs(x)*Abs(y)+Abs(1-Abs(x))+floor(x)
\max\{a,b\} + \operatorname{erf}(x)^2 + \text{erfc}(x) + \operatorname{Ei} x  ::  Max(a,b)+erf(x)^2+erfc(x)+Ei(x)
E_{n+1}(x) + K_0^2(x) + I_\nu(2x) + \zeta(3) + H_n  ::  expint(n+1,x)+besselk(0,x)^2+besseli(nu,2*x)+zeta(3)+harmonic(n)
\psi(x) + \psi'(x) + \psi^{(n)}(x)  ::  polygamma(0,x) + polygamma(1,x) + polygamma(n,x)
\Gamma'(2x)  ::  gamma(2*x)*polygamma(0,2*x)
\Phi(x) + \varphi(x)  ::  erfc(-x/sqrt(2))/2 + exp(-x^2/2)/sqrt(2*pi)
x\,{}_2F_1(1,1;2;-x) + {_1F_1}(a;b;x) + U(a,b,x)  ::  x*hyper([1,1],[2],-x)+hyper([a],[b],x)+hyperu(a,b,x)
\mathbb{E}[X]^2 + \mathbb{E}(X-1)^2 + \mathbb E X^2 + E[X]  ::  E[X]^2 + E[(X-1)^2] + E[X^2] + E[X]
\operatorname{Var}(X) + \Pr(X\le1)  ::  E[X^2] - E[X]^2 + E[Piecewise((1, X<=1), (0, True))]
\frac{E}{1+E} + E x + 2\pi(1+x)  ::  E/(1+E) + E*x + 2*pi*(1+x)
\begin{cases}x, & \text{if } 0<x<1,\\ -x & \text{otherwise}.\end{cases}  ::  Piecewise((x, 0<x<1), (-x, True))
$10\,000 + 1e-30 + 1.5\times10^{-3} + 0.123\,45 - 2e - 1$  ::  10000 + 1e-30 + 0.0015 + 0.12345 - 2*e - 1
\Lambda^2 * exp(-\Lambda)/(1+\Lambda)  ::  Lambda^2*exp(-Lambda)/(1+Lambda)
\[ a + {} \\ &\quad b \\ &\qquad - c \label{eq:x} \]  ::  a + b - c
"""

REFUSED = r"""
r(\pi)\,  ::  r is no known function
\alpha(1+x)  ::  give it a range
f(x,y)\,  ::  f is no known function
\phi(x)  ::  phi is no known function
\zeta(2)+\zeta  ::  as a function and as a number
1/2\pi  ::  above or below
\sin x/2  ::  where does the argument
\ln x e^{-x}  ::  where does the argument
\ln(1+x)^2  ::  logarithm or to its argument
\cosh^{-1} x  ::  inverse function or the reciprocal
2\frac12  ::  mixed number
$x^23$  ::  one digit only
$x_12$  ::  one digit only
$x^-1$  ::  expected a letter
$2 3$  ::  missing before this number
$2e-1$  ::  an exponent
$x^{(n)}$  ::  marks a derivative
${a+b}c$  ::  braces are not printed
${2x}^2$  ::  braces are not printed
$n!!$  ::  unexpected “!”
$a_{n+1}$  ::  an index
$2 pi$  ::  write \\pi
\sum_{i=1}^p \lambda_i  ::  lambda_i varies with i
\sum_{k=1}^n 1 + k  ::  take in this term
\sum_k k  ::  range of its variable
\sup_{n\ge1} 1/n  ::  whole numbers
\int x\,dx  ::  both of its limits
\int_0^1 x  ::  no differential
\int_0^1 t\,dG(t)  ::  against a measure
\frac{dy}{dx}  ::  how y depends on x
\frac{d}{dx}(1+x)(2+x)  ::  take in this factor
\mathbb{E}[X-1]^2  ::  inside or outside
E_\theta(X)  ::  takes its law
\left[x^2\right]_0^1  ::  between limits
x \quad -1  ::  parts two statements
x \text{ for all } y  ::  unexpected “for all”
1 + \cdots + n  ::  write a \\sum
x + \foo  ::  “\\foo” is not notation that symgm reads, at character 5
\|x\|  ::  not notation
\mathbf{1} + x  ::  not notation
\frac{1}{2  ::  never closed
\frac{1}{2} x)  ::  unexpected “\)”, at character 14
\frac{1}{2} +  ::  ends too early
$9^{9^{9^9}}$  ::  at most 100,000 digits
"""


@pytest.mark.parametrize(("latex", "typed"), rows(READ))
def test_latex_is_read_as_its_typed_twin(latex, typed):
    assert parse(latex).expr == parse(typed).expr


@pytest.mark.parametrize(("latex", "message"), rows(REFUSED))
def test_what_is_unclear_is_refused(latex, message):
    with pytest.raises(InputError, match=message):
        parse(latex)


@pytest.mark.parametrize("opening", [r"\left(", "{", r"\sqrt", r"\frac1", "x^{", r"\ln"])
def test_deep_nesting_is_refused(opening):
    with pytest.raises(InputError, match="nest at most"):
        parse("$" + opening * 5000 + " x$")


def test_conditions_settle_what_a_letter_is():
    assert (
        parse(r"\alpha(1+x) + \Gamma(1+x)", "alpha>0, Gamma>0").expr
        == parse("alpha*(1+x) + Gamma*(1+x)").expr
    )
    read = parse(r"\frac{E\tau}{1+E\tau} - E\frac{\tau}{1+\tau}", r"\tau \sim \mathrm{Poisson}(\lambda)")
    assert read.expr == parse("E[tau]/(1+E[tau]) - E[tau/(1+tau)]").expr
    assert parse(r"\frac{eps}{2}", "0<eps<1").expr == parse("eps/2").expr


def test_chains_keep_their_printed_numbers():
    chain = parse_claim(r"x \leq 2.0 = \frac{y}{1.5} = -1.50\times10^{-3} = 3.14\ldots.")
    assert chain.operators == ("<=", "=", "=", "=")
    assert chain.printed == (None, "2.0", None, "-1.50e-3", "3.14")


def test_conditions_laws_and_matrices():
    where = parse_conditions(r"x \in (0, 1], m \ge 2, n \in \mathbb{Z}, \tau \sim \text{Uniform}(0, m)")
    assert to_text(where) == "0 < x, x <= 1, m >= 2, n integer, tau ~ Uniform(0, m)"
    assert parse_conditions(to_latex(where)) == where
    law = parse_law("(1-epsilon)*Point(1) + epsilon*Density(exp(-t), (t, 0, oo))")
    assert parse_law(r"(1-\epsilon)Point(1) + \epsilon Density(e^{-t}, (t,0,\infty))") == law
    assert parse_law(to_latex(law)) == law
    assert parse_matrix(to_latex(sp.Matrix([[2, -1], [-1, 2]]))) == sp.Matrix([[2, -1], [-1, 2]])


def test_the_domain_is_that_of_the_formula_as_written():
    [x] = symbols("x")
    assert not allows(parse(r"(\sqrt{x})^2").where, {x: sp.S(-1)})
    assert allows(parse(r"x + \int_1^2 \ln x\,dx").where, {x: sp.S(-1)})


@pytest.mark.parametrize(
    ("typed", "latex"),
    [
        ("rho_star*r_L/t0", r"\frac{r_{L} \rho^{*}}{t_{0}}"),
        ("S^2*m/(m - 2 + S^2*m)", r"\frac{m S^{2}}{m S^{2} + m - 2}"),
        ("exp(-Lambda) - 1 + Lambda", r"\Lambda - 1 + e^{-\Lambda}"),
        ("expint(n + 1, x)*exp(x)*x", r"x e^{x}\, E_{n + 1}(x)"),
        ("exp(-x^2/2)/sqrt(2*pi)", r"\frac{e^{-x^{2}/2}}{\sqrt{2 \pi}}"),
        ("-log(M + 1)/M + 1", r"1 - \frac{\ln(1 + M)}{M}"),
    ],
)
def test_the_notation_and_order_are_an_authors(typed, latex):
    assert to_latex(parse(typed).expr) == latex


NAMES = "x n d E B U H_n K1 Gamma gamma psi zeta Phi Lambda t0 rho_star r_Gamma theta_hat_n eps x_max a_b_c"
LEAVES = st.sampled_from([*NAMES.split(), "2", "3", "12", "1/2", "pi", "e", "1e9"])
FORMS = [
    *["({} + {})", "({} - {})", "{}*{}", "{}*{}*{}", "{}/({})", "({})^({})", "({})^2", "(-{})"] * 8,
    *[
        f"{name}({', '.join(['{}'] * count)})"
        for name, function in FUNCTIONS.items()
        for count in function.arities[:2]
        if name != "hyper"
    ],
    *[
        "hyper([{}, {}], [{}], x)",
        "hyper([], [{}], {})",
        "Piecewise(({}, 0<x<1), ({}, x>2 | n=1), (1, True))",
    ],
    *["Integral({}, (x, {}, oo))", "Sum({}, (n, 1, {}))", "sup({}, (x, 0, {}))", "argmax({}, (n, {}, 9))"]
    * 3,
    *["Limit({}, x, 0, '-')", "Limit({}, x, oo)", "diff(x*{}, x, 2)", "E[{}]"] * 3,
]


def combine(children):
    parts = st.tuples(st.sampled_from(FORMS), children, children, children)
    return parts.map(lambda drawn: drawn[0].format(*drawn[1:] * 2))


@settings(max_examples=150)
@given(st.recursive(LEAVES, combine, max_leaves=14))
def test_all_that_is_written_reads_back(typed):
    try:
        expr = parse(typed).expr
    except InputError:
        return
    if not expr.has(sp.zoo, sp.nan, sp.I, sp.AccumBounds):
        read = parse(f"${to_latex(expr)}$").expr
        assert read == expr or sp.expand(sp.powsimp(read, deep=True) - sp.powsimp(expr, deep=True)) == 0


PIECES = r"""x n e d E H \pi \Gamma \psi 0 1 23 . , ; + - / ^ _ ! ' = < ( ) [ ] { } | & \\ \, \frac \sqrt \ln \sin \int \sum
\lim \sup \to \in \infty \left( \right) \mathbb{E} \operatorname{erf} \begin{cases} \end{cases} {}_2F_1 \hat \over \binom
\int_0^1 dx \sum_{k=1}^n \lim_{x\to0} \frac{d}{dx} (x) (a,b) (x<1) \text{and} \partial \arg \max \Pr ² \ $"""


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=12))
def test_any_text_is_read_or_refused(pieces):
    with contextlib.suppress(InputError):
        assert isinstance(parse("$" + " ".join(pieces) + "$").expr, sp.Expr)
