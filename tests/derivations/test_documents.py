"""The verdicts on both documents, and the paper's numbers against mpmath working from the definitions."""

from functools import cache
from pathlib import Path

from mpmath import mp

from symgm import verify
from symgm.claims.verdict import exit_status

FINDINGS = Path(__file__).parent.parent / "data" / "findings.tsv"
ALLOWED = {
    "holds": {"proved", "confirmed", "unrefuted"},
    "narrower": {"proved", "confirmed"},
    "false": {"refuted"},
    "theory": {"confirmed", "skipped"},
}


def test_each_statement_has_its_verdict_and_each_number_45_right_digits():
    verdicts = {verdict.id: verdict for verdict in verify(digits=50)}
    assert exit_status(verdicts.values()) == 0
    for line in FINDINGS.read_text(encoding="utf-8").splitlines()[1:]:
        id, finding = line.split("\t")
        verdict = verdicts[id]
        assert verdict.verdict in ALLOWED[finding], verdict
        assert bool(verdict.condition) == (finding == "narrower"), verdict
        assert bool(verdict.correction and verdict.witness) == (finding == "false"), verdict
    with mp.workdps(55):
        expected = dict(numbers())
        assert len(expected) == 69
        for id, value in expected.items():
            assert abs(mp.mpf(verdicts[id].value) / value - 1) < 1e-45, id
    alone = {id for id, verdict in verdicts.items() if verdict.match and not verdict.mpmath}
    assert alone == {f"beyond-ex4.{example}-p{p}" for example in (1, 2, 3, 4) for p in (1, 3, 10)}
    assert verdicts["table3-T10-lower"].match == "truncated"
    assert (verdicts["table1-c10-t0"].match, verdicts["table1-c10-rho"].match) == ("off", "rounded")


def peak(function, guess):
    """The value and place of a maximum. Twice the digits go into the function, for the central difference."""
    with mp.workdps(100):
        h = mp.mpf(10) ** -30
        at = mp.findroot(
            lambda x: (function(x + h) - function(x - h)) / h, (guess, guess * 1.001), tol=1e-100
        )
        return function(at), at


def unimodal(c):
    def rho_star(t0):
        return t0 / (1 + t0) / (1 - mp.log((1 + 2 * t0 - c) / (1 + c)) / (2 * (t0 - c)))

    return rho_star


def student(m):
    def rho_star(S):
        shape, scale = mp.mpf(m) / 2, m * S**2 / 2
        mean = scale / (shape - 1)
        return mean / (1 + mean) / (scale**shape * mp.exp(scale) * mp.gammainc(1 - shape, scale))

    return rho_star


@cache
def brown(t):
    """The Bayes risk for τ = 1 or t, from the marginal's information, by the trapezoid rule in asinh x."""
    step, total = mp.mpf(1) / 160, 0
    for x in (mp.sinh(k * step) for k in range(1, 900)):
        parts = [(w * mp.exp(-(x**2) / (2 * v)) / mp.sqrt(v), v) for w, v in ((9, 2), (1, 1 + t))]
        total += sum(f * x / v for f, v in parts) ** 2 / sum(f for f, _ in parts) * mp.sqrt(1 + x**2)
    return 1 - 2 * step * total / (10 * mp.sqrt(2 * mp.pi))


def numbers():
    for c, guess in {0: 1.7, 1: 6.6, 3: 16, 4: 20, 10: 48}.items():
        yield from zip((f"table1-c{c}-rho", f"table1-c{c}-t0"), peak(unimodal(c), guess), strict=True)
    for m, guess in {3: 0.45, 4: 0.6, 5: 0.68, 7: 0.78, 10: 0.85, 20: 0.92}.items():
        yield from zip((f"table2-m{m}-rho", f"table2-m{m}-S"), peak(student(m), guess), strict=True)
    yield from zip(("ex4.2-rho", "ex4.2-S"), peak(student(5), 0.68), strict=True)
    yield "ex4.3-M", 2 * peak(unimodal(0), 1.7)[1]
    largest, worst = peak(brown, 25.8887)
    yield from {"ex4.4-rmax": largest, "ex4.4-T": worst, "ex4.4-1.65623": 1 / largest}.items()
    yield "ex4.4-1.81818", mp.mpf(20) / 11
    for end in ("1", "1.5", "2", "3", "5", "10", "20", "50"):
        T = mp.mpf(end)
        risk, lower, linear = brown(min(T, worst)), (9 + 2 * T / (1 + T)) / 20, (9 + T) / (19 + T)
        row = {"rstar": risk, "lower": lower, "rL": linear, "ratio": linear / risk, "rhostar": linear / lower}
        yield from ((f"table3-T{end}-{column}", value) for column, value in row.items())
