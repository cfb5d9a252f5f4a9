import gc
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from flint import arb, ctx

from symgm.errors import InputError, OutOfTime
from symgm.files import read_text, replacing
from symgm.parallel import parallel_map
from symgm.precision import working_precision
from symgm.timeout import time_limit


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
    monkeypatch.setattr("symgm.timeout.RETRY_SECONDS", 0.0001)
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


def test_results_keep_their_order():
    assert list(parallel_map(lambda n: n * n, range(200))) == [n * n for n in range(200)]


def test_one_long_call_into_flint_is_killed_and_the_rest_go_on():
    def work(bits):
        with working_precision(bits):
            return round(float(arb(0.3).zeta()), 4)

    first, late, last = parallel_map(work, [53, 10**6, 53], seconds=0.3)
    assert first == last == -0.9046
    assert isinstance(late, OutOfTime)


def test_an_error_is_raised_in_the_parent_and_leaves_no_worker():
    pids = []
    with pytest.raises(ZeroDivisionError):
        pids.extend(parallel_map(lambda n: os.getpid() + 0 // n, [1, 2, 0, 3]))
    assert len(pids) == 2
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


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
