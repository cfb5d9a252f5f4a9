import json

from symgm.cli import run
from symgm.errors import OutOfTime


def test_a_value_that_runs_out_of_time_is_not_left_out_silently(monkeypatch, capsys):
    def late(*_):
        raise OutOfTime("the time limit was reached")

    monkeypatch.setattr("symgm.render.derivation.evaluate", late)
    assert run(["derive", "Point(1)", "--format", "json"]) == 0
    out, err = capsys.readouterr()
    assert "value" not in json.loads(out)["rho_star"]
    assert "no value for 1: the time limit was reached" in err


def test_a_value_that_is_out_of_reach_is_not_promised(capsys):
    assert run(["derive", "Point(1/(t-cos(t))^2)", "--over", "0<t<1"]) == 0
    out = capsys.readouterr().out
    assert "No closed form was found for mean, and no value either." in out and "symgm table" not in out
