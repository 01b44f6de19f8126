"""The program of a worker process: its assignment comes on stdin, and its status goes to stdout."""

import os
import pickle
import sys
import threading
from functools import partial

from diffattack.launch.assignment import Assignment
from diffattack.launch.status import reporting
from diffattack.progress import Progress


def main() -> int:
    channel = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # Whatever a library or the user's code prints stays out of the channel.
    own, whole = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_launcher, daemon=True).start()
    return reporting(
        partial(_work, own, whole),
        lambda status: print(status.model_dump_json(), file=channel, flush=True),
    )


def _end_with_launcher() -> None:
    """The pipe closes when the launcher ends, even by SIGKILL."""
    os.read(0, 1)
    os._exit(1)


def _work(own: Assignment, whole: tuple[int, int], preparing: Progress, working: Progress) -> None:
    from diffattack.auditing import prepare, work

    own.move_in()
    audit = prepare(own.plan, own.run, preparing, own.device)
    work(audit, own.share, working)
    work(audit, whole)  # A fast device takes what the slow ones have not claimed yet.


if __name__ == "__main__":
    sys.exit(main())
