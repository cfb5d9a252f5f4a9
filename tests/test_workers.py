import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy as sp
from flint import arb, ctx

import symgm
from symgm import parallel
from symgm.errors import InputError, OutOfTime
from symgm.files import read_text, replacing
from symgm.parallel import parallel_map
from symgm.parallel.pickling import dumps
from symgm.precision import working_precision
from symgm.timeout import time_limit


@pytest.fixture(params=["forked", "spawned"])
def either_start(request, monkeypatch):
    monkeypatch.setattr(parallel, "_can_fork", lambda: request.param == "forked")


def spin():
    while True:
        try:
            sum(range(100))
        except Exception:  # noqa: BLE001 - as SymPy does in places
            continue


def test_a_time_limit_ends_code_that_swallows_exceptions():
    with pytest.raises(OutOfTime), time_limit(0.05):
        spin()


def test_an_inner_limit_does_not_swallow_an_outer_one():
    with pytest.raises(OutOfTime, match=r"0\.05"), time_limit(0.05), time_limit(60):
        spin()


def test_a_time_limit_leaves_no_thread_behind():
    before = threading.enumerate()
    with time_limit(60), time_limit(30):
        assert len(threading.enumerate()) == len(before) + 1
    assert set(threading.enumerate()) <= set(before)


def test_a_time_limit_does_not_count_the_work_of_another_thread():
    with ThreadPoolExecutor(1) as pool, time_limit(0.1):
        assert isinstance(pool.submit(time_limit_on_spin, 0.4).exception(), OutOfTime)


def time_limit_on_spin(seconds):
    with time_limit(seconds):
        spin()


def is_precision_free():
    def enter():
        with working_precision(64):
            pass

    other = threading.Thread(target=enter, daemon=True)
    other.start()
    other.join(30)
    return not other.is_alive()


def test_a_time_limit_never_leaves_the_precision_locked(monkeypatch, request):
    gc.disable()  # or the exception would land in other libraries' hooks, which pytest reports
    request.addfinalizer(gc.enable)
    monkeypatch.setattr("symgm.timeout.POLL_SECONDS", 0.0001)
    before = ctx.prec
    for _ in range(60):
        with pytest.raises(OutOfTime), time_limit(0.0001):
            while True:
                with working_precision(100), time_limit(60):
                    pass
                for _ in range(2000):
                    with working_precision(200):
                        pass
        assert ctx.prec == before and is_precision_free()


def test_a_time_limit_that_ends_during_a_wait_for_the_precision_leaves_it_free(monkeypatch):
    monkeypatch.delattr("time.pthread_getcpuclockid", raising=False)  # so that this thread's work counts

    def wait():
        with time_limit(0.01), working_precision(64):
            spin()

    with ThreadPoolExecutor(1) as pool:
        with working_precision(100), pytest.raises(OutOfTime), time_limit(0.3):
            waiting = pool.submit(wait)
            spin()
        assert isinstance(waiting.exception(), OutOfTime) and is_precision_free()


def test_workers_do_without_sigchld():
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        first, late, last = parallel_map(lambda n: n or spin(), [1, 0, 2], seconds=0.1)
    finally:
        signal.signal(signal.SIGCHLD, before)
    assert (first, type(late), last) == (1, OutOfTime, 2)


def test_results_keep_their_order(either_start):
    assert list(parallel_map(lambda n: n * n, range(200))) == [n * n for n in range(200)]


def test_one_long_call_into_flint_is_killed_and_the_rest_go_on(either_start):
    def work(bits):
        with working_precision(bits):
            return round(float(arb(0.3).zeta()), 4)

    first, late, last = parallel_map(work, [53, 10**6, 53], seconds=0.3)
    assert first == last == -0.9046
    assert isinstance(late, OutOfTime) and "time limit of 0.3 s" in str(late)


def test_an_error_is_raised_in_the_parent_and_leaves_no_forked_worker(monkeypatch):
    monkeypatch.setattr(parallel, "_can_fork", lambda: True)
    pids = []
    with pytest.raises(ZeroDivisionError):
        pids.extend(parallel_map(lambda n: os.getpid() + 0 // n, [1, 2, 0, 3]))
    assert len(pids) == 2
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_a_worker_that_dies_costs_only_its_item(either_start):
    first, lost, last = parallel_map(lambda n: n or os._exit(1), [1, 0, 2], seconds=1000)
    assert (first, last) == (1, 2) and "was ended" in str(lost)


def test_a_spawned_worker_is_used_again_in_the_present_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(parallel, "_can_fork", lambda: False)
    [first] = parallel_map(lambda _: os.getpid(), [0])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "newly_found.py").write_text("import os; place = os.getpid(), os.getcwd()")
    assert list(parallel_map(lambda name: __import__(name).place, ["newly_found"])) == [(first, os.getcwd())]


def test_workers_may_have_workers(either_start):
    assert [x.verdict for x in parallel_map(symgm.check, ["x^2 >= 0"])] == ["proved"]


@pytest.mark.filterwarnings("ignore:This process")
def test_the_users_pool_may_have_workers_though_forked_while_another_thread_held_the_precision():
    with ThreadPoolExecutor(1) as thread, working_precision(100):
        forked = thread.submit(multiprocessing.get_context("fork").Pool, 1).result(60)
    with forked as pool:
        assert pool.apply(symgm.check, ["pi > 3"]).verdict == "proved"


def test_written_trees_and_balls_arrive_unchanged(either_start):
    texts = "x/x", "0*x + sqrt(x)^2", "Max(x, x)", "Integral(t/t, (t, 0, x))", "Piecewise((x - x, 0 < x < 1))"
    trees = [symgm.parse(text).written for text in texts] + [symgm.Poisson(sp.Dummy("t", real=True))]
    back = list(parallel_map(lambda tree: tree, trees))
    assert back == trees and list(map(sp.srepr, back)) == list(map(sp.srepr, trees))
    with working_precision(300):
        ball = arb.pi()
    [copy] = parallel_map(lambda _: ball, [0])
    assert copy.contains(ball) and copy.rel_accuracy_bits() > 290


def test_a_new_dummy_differs_from_one_that_was_sent():
    foreign = sp.Dummy("t", dummy_index=sp.Dummy().dummy_index + 1)
    assert pickle.loads(dumps(foreign)).dummy_index < sp.Dummy("t").dummy_index


def test_threads_get_the_results_that_one_thread_gets(tmp_path):
    (module := tmp_path / "mine.py").write_text("from symgm import *; claims = [Holds('a', 'exp(x) > x')]")
    calls = [
        lambda: symgm.check("log(1+x) <= x/2", "x > 0"),
        lambda: symgm.lambdify("Integral(exp(-t^3), (t, 0, x))", digits=30).value(2).text,
        lambda: symgm.table("sin(x)/x", {"x": "0:1:0.001"}),
        lambda: symgm.derive("Uniform(0, m)", "0<m<=M").rho_star,
        lambda: symgm.verify(module),
    ]
    before = sys.stdout, sys.argv[0], ctx.prec
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda call: call(), calls * 3))
    assert found == [call() for call in calls] * 3
    assert (sys.stdout, sys.argv[0], ctx.prec) == before


def test_no_import_takes_the_precision():
    """A thread that holds the precision may import, so the reverse order could deadlock."""
    script = """
import importlib, pkgutil, symgm.precision
del symgm.precision.working_precision.__enter__
for module in pkgutil.walk_packages(symgm.__path__, "symgm."):
    importlib.import_module(module.name)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_failed_write_leaves_the_old_file(tmp_path):
    target = tmp_path / "table.csv"
    target.write_text("good")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["good"]


def test_unreadable_files_are_bad_input(tmp_path):
    (tmp_path / "old.csv").write_bytes(b"x\n\xe9")
    with pytest.raises(InputError, match=r"old\.csv:2: .*UTF-8"):
        read_text(tmp_path / "old.csv")
    with pytest.raises(InputError, match="No such file"):
        read_text(tmp_path / "absent.csv")
