"""Work through a run's batches, alone or beside other processes."""

from collections.abc import Callable
from functools import partial

from diffattack.auditing.making import made, unaltered
from diffattack.auditing.preparing import Audit
from diffattack.auditing.references import References
from diffattack.auditing.scoring import scored
from diffattack.files import sha256
from diffattack.impersonation import Failure
from diffattack.progress import Progress, silent
from diffattack.run import Arm, PairRecord, Trial

# What a batch counts for if it was found complete: next to nothing, so that the time left is right,
# but not 0, or a finished run would report a total of 0. A power of two adds up without rounding.
FOUND = 2**-10
UNALTERED = 2**-4  # Likewise for photos that are only scored, beside those that are attacked first.


def work(audit: Audit, share: tuple[int, int] = (1, 1), progress: Progress = silent) -> None:
    """Do share I of N. Batches that another process holds are left until last, then waited for."""
    manifest, references = audit.manifest, References(audit)
    every = [(arm, n, b) for arm in manifest.arms for n, b in enumerate(manifest.batches(arm))]
    units = every[share[0] - 1 :: share[1]]
    done, total = 0.0, sum(_effort(arm, batch) for arm, _, batch in units)

    def advance(arm: Arm, running: float, fraction: float) -> None:
        progress(f"Auditing: {arm.method}", done + fraction * running, total)

    for wait in (False, True):
        held_elsewhere = []
        for arm, number, batch in units:
            effort = _effort(arm, batch)
            with audit.run.claim(arm, number, wait) as claimed:
                if not claimed:
                    held_elsewhere.append((arm, number, batch))
                    continue
                worked = _complete(audit, references, arm, batch, partial(advance, arm, effort))
            weight = 1.0 if worked else FOUND
            done += weight * effort
            total -= (1 - weight) * effort
            advance(arm, 0, 0)
        units = held_elsewhere


def _effort(arm: Arm, batch: list[PairRecord]) -> float:
    return len(batch) * (UNALTERED if arm.kind == "clean" else 1.0)


def _complete(
    audit: Audit,
    references: References,
    arm: Arm,
    batch: list[PairRecord],
    on_step: Callable[[float], None],
) -> bool:
    """Says whether anything was left to do."""
    run, key = audit.run, audit.manifest.batch_key(arm, batch)

    def intact(pair: PairRecord) -> Trial | None:
        trial, image = run.trial(arm, pair, key), run.image(arm, pair)
        if trial and trial.error:  # Its cause may have gone, though no photo has changed.
            return trial if isinstance(unaltered(audit, arm, pair), Failure) else None
        return trial if trial and image.is_file() and sha256(image) == trial.image else None

    trials = [trial for trial in map(intact, batch) if trial]
    if worked := len(trials) < len(batch):
        trials = []
        for pair, trial in zip(batch, made(audit, arm, batch, on_step), strict=True):
            run.write_trial(arm, pair, trial)
            trials.append(trial)
    for pair, trial in zip(batch, trials, strict=True):
        if not trial.error and (update := scored(audit, references, arm, pair, trial)) is not trial:
            run.write_trial(arm, pair, update)
            worked = True
    return worked
