"""`diffattack report`, `export` and `import`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Argument, Exit, Option

from diffattack.cli import flags
from diffattack.cli.terminal import print_json, print_table, progress_bar, say, warn

if TYPE_CHECKING:
    from diffattack.report import Summary

Run = Annotated[Path, Argument(help="The folder that `diffattack audit` wrote.")]
NoImages = Annotated[bool, Option("--no-images", help="Leave faces out of the report.")]
FailAbove = Annotated[
    float | None, Option(metavar="PERCENT", help="Exit with 3 if a black-box ASR exceeds it.")
]


def report(
    run: Run, no_images: NoImages = False, fail_above: FailAbove = None, json: flags.Json = False
) -> None:
    """Write a run's report and tables again, from its stored scores."""
    from diffattack.report import write_report

    conclude(write_report(run, False if no_images else None, fail_above, final=True), run, json)


def export(
    run: Run,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")],
    json: flags.Json = False,
) -> None:
    """Write a run's images and a table of comparisons, for a system that cannot be loaded."""
    from diffattack.report import export_comparisons

    with progress_bar() as progress:
        written = export_comparisons(run, output, progress)
    if json:
        print_json(asdict(written))
    else:
        say(f"{written.table}: {written.comparisons:,} comparisons of {written.images:,} images.")
        say('Fill in each score, or "no face", and give the table to `diffattack import`.')


def import_scores(
    run: Run,
    scores: Annotated[Path, Argument(help="The exported comparisons.csv, with its scores.")],
    name: Annotated[str, Option(help="What the report calls the system.")],
    threshold: Annotated[float, Option(help="The score from which it declares a match.")],
    fmr: Annotated[float | None, Option(help="That threshold's false-match rate.")] = None,
    distance: Annotated[bool, Option("--distance", help="Lower scores are more alike.")] = False,
    origin: Annotated[str | None, Option(help="Where the threshold comes from.")] = None,
    no_images: NoImages = False,
    fail_above: FailAbove = None,
    json: flags.Json = False,
) -> None:
    """Add an outside system's scores to a run as one more victim, and write the report."""
    from diffattack.report import import_scores as keep

    keep(run, scores, name, threshold, fmr, distance, origin)
    report(run, no_images, fail_above, json)


def conclude(summary: Summary, output: Path, json: bool) -> NoReturn:
    from diffattack.report.main_tables import asr_table
    from diffattack.run import RunFolder

    for problem in summary.problems:
        warn(f"diffattack: {problem}")
    page = RunFolder(output).report_path
    if json:
        print_json(summary.as_json() | {"report": page})
    else:
        table = asr_table(summary.figures)
        say(summary.finding.replace("\n", "\n\n") + f"\n\n{table.title}")
        print_table(table.header, table.rows)
        say("\n".join([*table.notes, "", f"Report: {page}"]))
    raise Exit(summary.exit_code)
