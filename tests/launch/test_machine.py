import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from diffattack import audit, load_recognizer
from diffattack.cli import main
from diffattack.errors import DiffAttackError, UsageError
from diffattack.launch import machine
from diffattack.launch.assignment import Assignment
from diffattack.plan import make_plan
from diffattack.run import RunFolder

# The real worker with other work, which spares each test the import of PyTorch.
STAND_IN = """
import os, sys, time
from diffattack.errors import UsageError
from diffattack.launch import worker

def work(own, whole, preparing, working):
    print("chatter")
    working("Waiting", 1, 2)
    if own.share[0] == 2:
        {second}
    time.sleep(60)

worker._work = work
sys.exit(worker.main())
"""


def stand_in(second="pass"):
    return (sys.executable, "-c", STAND_IN.format(second=second))


@pytest.fixture
def started(monkeypatch):
    processes, start = [], subprocess.Popen

    def record(*arguments, **options):
        processes.append(start(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(machine.subprocess, "Popen", record)
    return processes


def test_shards_share_the_work_and_add_up_to_the_whole(keys, results, unsplit, tmp_path):
    assert audit(output=tmp_path, shard="2/3", **keys).partial
    assert 0 < len(results(tmp_path)) < len(results(unsplit))
    audit(output=tmp_path, shard="3/3", **keys)
    assert not audit(output=tmp_path, shard="1/3", **keys).partial
    assert results(tmp_path) == results(unsplit)


def test_a_shard_splits_into_its_own_batches(keys):
    shard = Assignment(make_plan(flags=keys), RunFolder("run"), (2, 3))
    parts = [range(20)[index - 1 :: count] for index, count in (s.share for s in shard.split(4))]
    assert sorted(batch for part in parts for batch in part) == [1, 4, 7, 10, 13, 16, 19]


def test_two_devices_give_the_same_run(keys, results, unsplit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pickle.py").write_text("raise SystemExit('imported from the current folder')")
    seen = []
    summary = audit(
        output="run", device="cpu, cpu", progress=lambda _, n, of: seen.append(n / of), **keys
    )
    assert not summary.partial
    assert results(tmp_path / "run") == results(unsplit)
    assert RunFolder("run").manifest().device == "cpu, cpu"
    assert seen == sorted(seen)
    assert seen[0] < 0.5
    assert seen[-1] == 1


@pytest.mark.parametrize(
    ("second", "code", "words"),
    [
        ("raise UsageError('Wrong.')", 2, "Wrong. (worker on cuda:1)"),
        ("raise RuntimeError('CUDA out of memory')", 1, "Out of memory"),
        ("os.kill(os.getpid(), 9)", 1, "worker on cuda:1 was killed by signal 9"),
    ],
)
def test_a_failing_worker_ends_all_in_one_line(
    second, code, words, started, tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr(machine, "WORKER", stand_in(second))
    flags = ["--pairs", "pairs.csv", "--victim", "dlib", "--device", "cuda:0,cuda:1"]
    with pytest.raises(SystemExit) as ended:
        main(["audit", *flags, "-o", str(tmp_path)])
    printed = capfd.readouterr()
    assert (ended.value.code, printed.out) == (code, "")
    assert words in printed.err.splitlines()[-1]
    assert "Traceback" not in printed.err
    assert [process.poll() is None for process in started] == [False, False]


def test_ctrl_c_leaves_no_worker(keys, started, tmp_path, monkeypatch):
    def interrupt(*_):
        assert all(os.getpgid(process.pid) != os.getpgrp() for process in started)
        raise KeyboardInterrupt

    monkeypatch.setattr(machine, "WORKER", stand_in())
    with pytest.raises(KeyboardInterrupt):
        audit(output=tmp_path, device="cpu,cpu", progress=interrupt, **keys)
    assert [process.poll() is None for process in started] == [False, False]


def test_workers_end_when_their_launcher_is_killed(keys, tmp_path):
    script = f"""
import os, pickle, sys
from diffattack.launch import audit, machine

machine.WORKER = {stand_in()!r}
die = lambda task, done, total: done == 0.5 and os.kill(os.getpid(), 9)
audit(output={str(tmp_path)!r}, device="cpu,cpu", progress=die, **pickle.load(sys.stdin.buffer))
"""
    # The workers inherit stderr, so it closes only when the last of them has ended.
    launcher = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(keys), capture_output=True, timeout=45
    )
    assert launcher.returncode == -signal.SIGKILL, launcher.stderr


def test_what_cannot_be_split_is_refused_before_a_worker_starts(keys, tiny_cards, tmp_path):
    with pytest.raises(UsageError, match="cuda:0,cuda:1"):
        audit(output=tmp_path, device="cpu,", **keys)
    loaded = {"victim": load_recognizer(tiny_cards[0])}
    with pytest.raises(DiffAttackError, match=r"ash is a Python object.*module:name"):
        audit(output=tmp_path, device="cpu,cpu", **keys | loaded)
