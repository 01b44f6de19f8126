import csv
import io
import shutil
import subprocess

import pytest

from diffattack.metrics.intervals import Rate
from diffattack.report.evidence import Evidence
from diffattack.report.table import Measure, Table, as_csv, as_latex, as_markdown
from diffattack.report.trials_table import trials_csv
from diffattack.run import Cosines


def table(name):
    row = [name, Measure(Rate(50, 23.66, 76.34, 10), "white-box")]
    return Table("t", "Title", ["Method", "ash"], [row], ["5% of them."])


def test_csv_gives_each_number_a_cell_and_runs_no_formula():
    assert as_csv(table("=1+1")).splitlines() == [
        "Method,ash,ash low,ash high,ash n,ash note",
        "'=1+1,50,23.66,76.34,10,white-box",
    ]


def test_a_name_stays_text_in_markdown():
    row = r"| a\|b \<i\> \[x\](y) | 50.0 (23-77) white-box |"
    assert row in as_markdown(table("a|b\n<i> [x](y)")).splitlines()


def test_a_name_stays_text_in_latex():
    lines = as_latex(table(r"[a]_&\input{x}")).splitlines()
    assert r"{[}a{]}\_\&\textbackslash{}input\{x\} & 50.0 (23-77) white-box \\" in lines
    assert r"\caption{Title. 5\% of them.}" in lines


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("columns", "rows"), [(2, 0), (2, 100), (12, 3)])
def test_latex_compiles_and_fits_the_page(tmp_path, columns, rows):
    name = r"[a]_&\input{x} *#$%~^<|>"
    wide = Table("t", name, [name] * columns, [[name] * columns] * rows, [name])
    preamble = r"\documentclass{article}\usepackage{graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text(preamble + as_latex(wide) + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "t.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log
    assert "too large" not in log


def test_a_long_table_keeps_every_row_in_latex():
    rows = [[f"row{number}"] for number in range(100)]
    lines = as_latex(Table("t", "Title", ["Name"], rows, [])).splitlines()
    assert [line.split()[:1] for line in lines if line.startswith("row")] == rows


def test_every_trial_is_listed_with_what_became_of_it(runs):
    def cosines(arm, index, *rest):
        return {0: None, 1: "Damaged.", 2: Cosines()}.get(index, runs.usual(arm, index, *rest))

    rows = csv.DictReader(io.StringIO(trials_csv(Evidence(runs.write(cosines)))))
    wanted = [("pgd", "", ""), ("pgd", "ash", "saved")]
    ours = [r for r in rows if (r["method"], r["model"], r["condition"]) in wanted]
    assert [(row["status"], row["target"], row["rank"]) for row in ours[:4]] == [
        ("not done", "", ""),
        ("failed: Damaged.", "", ""),
        ("no face", "", ""),
        ("scored", "0.35", "7"),
    ]
