"""A table, and its forms as CSV, Markdown and LaTeX, in each of which a name stays text."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field

from diffattack.files import csv_text
from diffattack.metrics.intervals import Rate
from diffattack.run.records import Role

ROLE_LABELS = {"black-box": "", "white-box": "white-box", "unknown": "role unknown"}
HEADING_WIDTH, PAGE_ROWS = 14, 36  # In LaTeX.
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    # After the end of a row, a bare bracket or star would be read as its argument.
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def bounds(rate: Rate) -> tuple[int, int]:
    """In whole percent, rounded outwards, so that an interval never looks narrower than it is."""
    return math.floor(rate.low), math.ceil(rate.high)


@dataclass(frozen=True)
class Measure:
    """A rate, or else the `text` that stands for one."""

    rate: Rate | None
    role: Role = "black-box"
    text: str = ""

    @property
    def value(self) -> str:
        return f"{self.rate.percent:.1f}" if self.rate else self.text

    @property
    def interval(self) -> str:
        return "({}-{})".format(*bounds(self.rate)) if self.rate else ""

    @property
    def label(self) -> str:
        return ROLE_LABELS[self.role] if self.value else ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.value, self.interval, self.label)))


Cell = str | Measure


@dataclass(frozen=True)
class Table:
    """The first `keys` columns name a row. `quoted` numbers the rows that are the paper's."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str]
    keys: int = 1
    quoted: set[int] = field(default_factory=set)


def number(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def as_csv(table: Table) -> str:
    """A column of rates becomes five, so that each number has a cell of its own."""
    rates = {i for row in table.rows for i, cell in enumerate(row) if isinstance(cell, Measure)}

    def cells(index: int, cell: Cell) -> list[object]:
        if isinstance(cell, str):
            return [cell, *[None] * (4 if index in rates else 0)]
        if cell.rate is None:
            return [cell.text, None, None, None, cell.label]
        return [*(round(value, 3) for value in astuple(cell.rate)), cell.label]

    header = [
        name + part
        for index, name in enumerate(table.header)
        for part in (("", " low", " high", " n", " note") if index in rates else ("",))
    ]
    rows = ([part for i, cell in enumerate(row) for part in cells(i, cell)] for row in table.rows)
    return csv_text(header, rows)


def as_markdown(table: Table) -> str:
    def text(cell: Cell) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~#$@]|:(?=/)", r"\\\g<0>", _one_line(cell))

    rule = ["---" if index < table.keys else "---:" for index in range(len(table.header))]
    rows = [map(text, table.header), rule, *(map(text, row) for row in table.rows)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([f"**{text(table.title)}**", grid, *map(text, table.notes)]) + "\n"


def as_latex(table: Table) -> str:
    """It fits the page: headings wrap, a wide table shrinks, and a long one goes on in another."""

    def text(cell: Cell) -> str:
        return _one_line(cell).translate(_LATEX)

    def heading(name: str, side: str) -> str:
        parts = textwrap.wrap(name, HEADING_WIDTH, break_long_words=False, break_on_hyphens=False)
        return rf"\shortstack[{side}]{{" + r"\\".join(rf"\strut {text(p)}" for p in parts) + "}"

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    columns = "l" * table.keys + "r" * (len(table.header) - table.keys)
    lines = [r"% Needs \usepackage{graphicx}."]
    for start in range(0, len(table.rows) or 1, PAGE_ROWS):
        caption = [f"{table.title}, continued."] if start else [f"{table.title}.", *table.notes]
        lines += [
            *(r"\begin{table}", r"\centering", rf"\caption{{{text(' '.join(caption))}}}"),
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(rf"\begin{{tabular}}{{{columns}}}", r"\hline"),
            *(line(map(heading, table.header, columns, strict=True)), r"\hline"),
            *(line(map(text, row)) for row in table.rows[start : start + PAGE_ROWS]),
            *(r"\hline", r"\end{tabular}}", r"\end{table}"),
        ]
    return "\n".join(lines) + "\n"


def _one_line(cell: Cell) -> str:
    return "".join(c if c.isprintable() else " " for c in str(cell))


FORMS = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
