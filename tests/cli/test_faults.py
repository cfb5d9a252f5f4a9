"""A fault in symgm itself gives status 3 and one line, and costs as little as it can."""

import errno
import json
from importlib import import_module

import pytest

from symgm.cli import COMMANDS, run
from symgm.tables import chunks
from symgm.tables.quantity import Quantity


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize("error", [KeyError("a\nb" * 500), EOFError(), OSError(errno.ECHILD, "No child")])
@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_reports_a_fault_in_one_line(name, error, monkeypatch, capsys):
    command = import_module(f"symgm.cli.{name}").command
    monkeypatch.setattr(command, "params", [])
    monkeypatch.setattr(command, "callback", failing(error))
    assert run([name]) == 3
    [line] = capsys.readouterr().err.splitlines()
    assert "a fault in symgm" in line and type(error).__name__ in line and len(line) < 250


def test_a_fault_costs_one_cell_even_if_the_fast_routes_fail_too(monkeypatch, capsys):
    monkeypatch.setattr("symgm.parallel._can_fork", lambda: True)  # so that workers inherit the faults
    careful = chunks.pointwise_value
    monkeypatch.setattr(chunks, "by_models", failing(TypeError()))
    monkeypatch.setattr(Quantity, "sweep", failing(IndexError()))
    monkeypatch.setattr(
        chunks, "pointwise_value", lambda *args: [][0] if 2 in args[1].values() else careful(*args)
    )
    assert run(["table", "x^2", "--at", "x=1:3:1", "--digits", "2", "--format", "json"]) == 3
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [row["value"] for row in rows] == ["1.0", None, "9.0"]
    assert "a fault in symgm" in rows[1]["reason"]
