"""`diffattack attack`."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from diffattack.cli import flags
from diffattack.cli.terminal import print_json, print_table, progress_bar, say, warn
from diffattack.errors import UsageError

if TYPE_CHECKING:
    from diffattack.impersonation import Outcome, Score

CALIBRATE = (
    "With no threshold there is no verdict. Get one: diffattack calibrate MODEL FACES -o CARD.toml"
)


def attack(
    output: Annotated[
        Path, Option("--output", "-o", help="The image, or with --pairs the folder.")
    ],
    source: Annotated[Path | None, Argument(help="The photo to alter.")] = None,
    target: Annotated[
        Path | None, Argument(help="A photo of the target, or a folder of them.")
    ] = None,
    pairs: Annotated[
        Path | None, Option(help="A table with the columns id, source, target.")
    ] = None,
    limit: flags.Limit = None,
    surrogate: flags.Surrogates = None,
    victim: flags.Victims = None,
    method: Annotated[str | None, Option(help="Default: diffattack-plus.")] = None,
    face: flags.Face = None,
    me: Annotated[Path | None, Option(metavar="PHOTO", help="Alter this person's face.")] = None,
    detector: flags.Detector = None,
    protocol: flags.Protocol = None,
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
    """Alter a portrait so that recognisers see the target, and score the saved file."""
    if (source or target) if pairs else (limit or not (source and target)):
        raise UsageError("Give SOURCE TARGET -o OUT.png, or --pairs TABLE -o DIR [--limit N].")
    options = flags.given(
        surrogates=surrogate,
        victims=victim,
        method=method,
        detector=detector,
        protocol=protocol,
        checkpoints=checkpoints,
        backbone=backbone,
        steps=steps,
        settings=flags.settings(settings),
        fmr=fmr,
        seed=seed,
        device=device,
        precision=precision,
        batch_size=batch_size,
    )
    from diffattack import impersonation
    from diffattack.options import Options

    if note := Options(**options).attack().note:
        warn(note)
    options |= {"face": face, "me": me}
    if source and target:
        with progress_bar() as progress:
            outcome = impersonation.attack(source, target, output, progress=progress, **options)
        return print_json(outcome.as_json()) if json else print_outcome(outcome)
    outcomes, documents = [], []
    with progress_bar() as progress:
        for row in impersonation.attack_pairs(
            pairs or "", output, limit=limit, progress=progress, **options
        ):
            documents.append(row.as_json())
            if isinstance(row, impersonation.Failure):
                warn(f"{row.id}: {row.error}")
            else:
                outcomes.append(row)
    if json:
        print_json({"pairs": documents})
    else:
        _print_rows(outcomes, len(documents), output)
    raise typer.Exit(int(len(outcomes) < len(documents)))


def _cells(score: Score) -> list[str]:
    after = "no face" if score.after is None else f"{score.after:.3f}"
    verdict = {True: "fooled", False: "not fooled", None: "no verdict"}[score.fooled]
    return [score.model, score.role, f"{score.before:.3f}", after, verdict]


def print_outcome(outcome: Outcome) -> None:
    say(f"Wrote {outcome.output}. The face that was altered: {outcome.face}.\n")
    header = ("model", "role", "before", "after", "verdict", "threshold")
    print_table(header, ([*_cells(s), s.threshold or "none"] for s in outcome.scores))
    _print_closing([outcome])


def _print_rows(outcomes: list[Outcome], rows: int, output: Path) -> None:
    from diffattack.metrics.intervals import rate

    print_table(
        ("id", "face", "PSNR", "SSIM", "model", "role", "before", "after", "verdict"),
        (
            [o.id, o.face, f"{o.quality.psnr:.1f}", f"{o.quality.ssim:.3f}", *_cells(score)]
            for o in outcomes
            for score in o.scores
        ),
    )
    say(f"\nWrote {len(outcomes)} of {rows} images to {output}.\n")
    by_model, lines = defaultdict(list), []
    for score in (score for outcome in outcomes for score in outcome.scores):
        by_model[score.model].append(score)
    people = list(zip(*(outcome.people for outcome in outcomes), strict=True))
    for model, scores in by_model.items():
        threshold, rates = scores[0].threshold, ["", ""]
        if threshold:
            asr = rate([bool(score.fooled) for score in scores], *people)
            clean = 100 * fmean(score.before > threshold.cosine for score in scores)
            rates = [f"{clean:.0f}%", f"{asr.percent:.0f}% ({asr.low:.0f} to {asr.high:.0f})"]
        lines.append([model, scores[0].role, *rates, threshold or "none"])
    if outcomes:
        print_table(("model", "role", "clean", "fooled (95% interval)", "threshold"), lines)
        _print_closing(outcomes)


def _print_closing(outcomes: list[Outcome]) -> None:
    def mean(name: str) -> float:
        return fmean(getattr(outcome.quality, name) for outcome in outcomes)

    say(
        f"\nPSNR {mean('psnr'):.1f} dB, SSIM {mean('ssim'):.3f}; on the face "
        f"{mean('face_psnr'):.1f} dB, {mean('face_ssim'):.3f}, "
        f"colour shift {mean('face_colour_shift'):.1f}."
    )
    scores = outcomes[0].scores
    if all(score.role != "black-box" for score in scores):
        say("White-box scores: the attack used these models. Another --victim tests transfer.")
    if any(score.threshold is None for score in scores):
        say(CALIBRATE)
