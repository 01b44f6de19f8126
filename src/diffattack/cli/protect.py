"""`diffattack protect`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from diffattack.cli import flags
from diffattack.cli.terminal import print_json, print_table, progress_bar, say, warn

if TYPE_CHECKING:
    from diffattack.protection import Result


def protect(
    photos: Annotated[list[Path], Argument(metavar="PHOTO_OR_FOLDER...")],
    output: Annotated[
        Path, Option("--output", "-o", help="The folder for the copies. It resumes.")
    ],
    strength: Annotated[
        Literal["subtle", "balanced", "strong"], Option(help="41, 38 or 34 dB.")
    ] = "balanced",
    me: Annotated[
        Path | None, Option(metavar="PHOTO", help="Alter only this person, and check against it.")
    ] = None,
    face: flags.Face = None,
    surrogate: flags.Surrogates = None,
    victim: flags.Victims = None,
    detector: flags.Detector = None,
    checkpoints: flags.Checkpoints = None,
    backbone: flags.Backbone = None,
    steps: flags.Steps = None,
    settings: flags.Settings = None,
    fmr: flags.Fmr = None,
    seed: flags.Seed = None,
    device: flags.Device = None,
    precision: flags.Precision = None,
    batch_size: flags.BatchSize = None,
    json: flags.Json = False,
) -> None:
    """Make your photos harder to match to you, and check that it worked."""
    arguments = flags.given(**locals() | {"settings": flags.settings(settings)})
    arguments |= {
        "surrogates": arguments.pop("surrogate", ()),
        "victims": arguments.pop("victim", ()),
    }
    del arguments["json"]
    from diffattack import protection

    with progress_bar() as progress:
        results = protection.protect(progress=progress, on_result=_name_failure, **arguments)
    if json:
        print_json(
            {"photos": [result.model_dump() for result in results], "limits": protection.LIMITS}
        )
    else:
        _print_summary(results, output, protection.LIMITS)
    raise typer.Exit(int(any(r.status in ("still-recognised", "left-out") for r in results)))


def _name_failure(result: Result) -> None:
    if result.error:
        warn(result.error)


def _print_summary(results: list[Result], output: Path, limits: str) -> None:
    def cosine(value: float | None) -> str:
        return "" if value is None else f"{value:.3f}"

    checks = [(r, f, check) for r in results for f in r.faces for check in f.checks]
    verdicts = {True: "STILL MATCHES", False: "no match", None: "no verdict"}
    if checks:
        print_table(
            ("photo", "face", "model", "role", "original", "--me", "threshold", "verdict"),
            (
                [
                    r.name,
                    f.number,
                    c.model,
                    c.role,
                    *map(cosine, (c.original, c.me, c.threshold)),
                    verdicts[c.matches],
                ]
                for r, f, c in checks
            ),
        )
        say("")
    for model, origin in {
        c.model: c.threshold_origin for _, _, c in checks if c.threshold_origin
    }.items():
        say(f"The threshold of {model}: {origin}.")
    counts = Counter[str](result.status for result in results)
    if counts["protected"]:
        say(
            f"{counts['protected']} of {len(results)} photos no longer match, as measured above. "
            f"They are in {output}."
        )
    for status, text in {
        "still-recognised": f"Still recognised, in {output}/still-recognised",
        "unchecked": f"No verdict without `diffattack calibrate`, in {output}/unchecked",
        "left-out": "Left out",
    }.items():
        if counts[status]:
            say(f"{text}: {', '.join(r.name for r in results if r.status == status)}")
    if counts["still-recognised"]:
        say("Do not post those as they are. Try --strength strong, or more surrogates.")
    if checks and all(check.role != "black-box" for _, _, check in checks):
        say("Checked on the models that made the change, which proves less. Add a --victim.")
    say(limits)
