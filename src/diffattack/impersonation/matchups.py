"""From pairs of photos to the files of their results, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from diffattack.attacks import Attacker, Job, Rendering, render, seed_for
from diffattack.choice import FaceChoice
from diffattack.errors import DiffAttackError
from diffattack.pairs import Pair
from diffattack.panel import Sighted
from diffattack.photos import PhotoLike, as_photo


@dataclass(frozen=True)
class Failure:
    id: str
    error: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Matchup:
    """A pair whose photos have been read and whose faces have been found."""

    id: str
    source: Sighted
    targets: Sequence[Sighted]

    @classmethod
    def of(
        cls, name: str, source: PhotoLike, targets: Sequence[PhotoLike], choice: FaceChoice
    ) -> Matchup:
        photo, detector = as_photo(source), choice.panel.detector
        chosen = Sighted(photo, choice.one(photo))
        wanted = [Sighted(p, detector.require_face(p)).cropped() for p in map(as_photo, targets)]
        return cls(name, chosen, wanted)


def attacked(
    pairs: Sequence[Pair],
    attacker: Attacker,
    choice: FaceChoice,
    seed: int,
    on_step: Callable[[float], None],
) -> Iterator[tuple[Matchup, Rendering] | Failure]:
    """One batch of a table. `audit` calls this too, so that its images are those of `attack`."""
    rows: list[Matchup | Failure] = []
    for pair in pairs:
        try:
            rows.append(Matchup.of(pair.id, *pair.photos(), choice))
        except DiffAttackError as error:
            rows.append(Failure(pair.id, str(error)))
    renderings = rendered(attacker, [r for r in rows if isinstance(r, Matchup)], seed, on_step)
    return (row if isinstance(row, Failure) else (row, next(renderings)) for row in rows)


def rendered(
    attacker: Attacker,
    matchups: Sequence[Matchup],
    seed: int,
    on_step: Callable[[float], None],
    suffix: str = ".png",
) -> Iterator[Rendering]:
    jobs = [
        Job(
            attacker.cut(matchup.source.photo, matchup.source.face),
            [attacker.cut(target.photo, target.face) for target in matchup.targets],
            seed_for(seed, matchup.id),
        )
        for matchup in matchups
    ]
    for matchup, edit in zip(matchups, attacker.edits(jobs, on_step), strict=True):
        yield render(matchup.source.photo, [edit], attacker.attack.limits, suffix)
