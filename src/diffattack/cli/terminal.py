"""Results go to standard output; progress and warnings to standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from diffattack.progress import Progress

LOG_SECONDS = 30


def say(text: str) -> None:
    print(_printable(text))


def warn(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def _printable(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left, or a line now and then in a log. Users' code prints to stderr."""
    from rich import progress
    from rich.console import Console

    console, began = Console(stderr=True), time.monotonic()
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=600,
    )
    task, logged = bar.add_task("Loading", total=None), -float("inf")

    def update(what: str, done: float, total: float) -> None:
        nonlocal logged
        bar.update(task, description=_printable(what), completed=done, total=total)
        now = time.monotonic()
        if not console.is_terminal and done and now - logged > LOG_SECONDS:
            left = (
                f", about {(now - began) * (total - done) / done:.0f} s left" if logged > 0 else ""
            )
            warn(f"{what}: {done / total:.0%}{left}")
            logged = now

    with redirect_stdout(sys.stderr), bar:
        yield update
