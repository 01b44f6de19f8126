"""Alter the chosen faces of each photo, check the saved file, and file it by its verdict."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from diffattack.attacks import Edit, Job, attack_digest, method_class, render, seed_for
from diffattack.attacks.latent import DiffAttackPlus
from diffattack.choice import FaceChoice
from diffattack.errors import DiffAttackError, UsageError
from diffattack.faces import Face
from diffattack.options import Options
from diffattack.photos import Photo, PhotoLike, check_photo, read_photo
from diffattack.progress import Progress, silent
from diffattack.protection.checking import Checker
from diffattack.protection.folder import OutputFolder
from diffattack.protection.naming import given_photos
from diffattack.protection.results import Result, status_of
from diffattack.recognizers.surrogate import surrogate_digest
from diffattack.run import digest

STRENGTHS = {"subtle": 41, "balanced": 38, "strong": 34}  # PSNR in each face's window.
LIMITS = (
    "No cloak holds against future models or against a person looking, and two altered photos "
    "of you may still match each other."
)
STEPS = 20
SETTINGS = {
    "overshoot": 0,  # Shown more than there is, the surrogates lose the person too soon to guide.
    "offset_rate": 0.4,
    "pixel_rate": 0.06,
    "crop": 0.75,
    "chroma": 0.017,
    "contrast": None,
}
HELD_PIXELS = 40_000_000  # Photos wait in memory while a batch of faces fills, up to this much.


def protect(
    photos: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    strength: str = "balanced",
    face: int | None = None,
    me: PhotoLike | None = None,
    progress: Progress = silent,
    on_result: Callable[[Result], None] = lambda result: None,
    **options: Any,
) -> list[Result]:
    """Write altered copies of photos and folders into `output`. For `options`, see `Options`."""
    chosen, root = _options(strength, Options(**options)), Path(output).expanduser()
    inputs = [photos] if isinstance(photos, str | Path) else photos
    given = given_photos([Path(path).expanduser() for path in inputs], root)
    kept = [Path(me).expanduser()] if isinstance(me, str | Path) else []
    return Protection(OutputFolder(root, given, kept), chosen, face, me, on_result).run(progress)


def _options(strength: str, given: Options) -> Options:
    if strength not in STRENGTHS:
        raise UsageError(f"{strength}: no such strength. Use one of {', '.join(STRENGTHS)}.")
    if method_class(given.method) is not DiffAttackPlus:
        raise UsageError("protect works with diffattack-plus alone. Leave out the method.")
    settings = {"psnr": STRENGTHS[strength], **SETTINGS, **given.settings}
    return replace(given, steps=given.steps or STEPS, settings=settings)


@dataclass(frozen=True)
class Pending:
    name: str
    photo: Photo
    faces: list[Face]
    chosen: list[Face]


class Protection:
    def __init__(
        self,
        folder: OutputFolder,
        options: Options,
        face: int | None,
        me: PhotoLike | None,
        on_result: Callable[[Result], None],
    ) -> None:
        self.folder, self.seed, self.on_result = folder, options.seed, on_result
        self.results: dict[str, Result] = {}
        method, panel = options.attack(), options.panel()
        self.choice = FaceChoice(panel, face, me)
        self.checker = Checker(panel, self.choice.me, options.fmr)
        self.attacker = options.attacker(method, panel)
        self.recipe = digest(
            (version("diffattack"), attack_digest(method), self.seed, panel.detector.digest, face),
            self.choice.me and hashlib.sha256(self.choice.me.photo.pixels.tobytes()).hexdigest(),
            [
                (surrogate_digest(m), m.name, r, str(m.threshold(options.fmr)))
                for m, r in panel.roles
            ],
        )

    def run(self, progress: Progress) -> list[Result]:
        def advance(running: int, share: float) -> None:
            progress("Protecting", len(self.results) + share * running, len(self.folder.photos))

        for name, path in self.folder.photos.items():
            with self._leaving_out(name):
                check_photo(path)
                if done := self.folder.finished(name, self.recipe):
                    self._record(done)
        for group in self._groups():
            edits = self._edits(group, partial(advance, len(group)))
            for pending in group:
                self._save(pending, [next(edits) for _ in pending.chosen])
        return [self.results[name] for name in self.folder.photos]

    def _groups(self) -> Iterator[list[Pending]]:
        """The photos that need work, opened a batch of faces at a time."""
        group: list[Pending] = []
        for name in [name for name in self.folder.photos if name not in self.results]:
            with self._leaving_out(name):
                photo = read_photo(self.folder.photos[name])
                faces = self.choice.panel.detector.faces(photo.pixels)
                group.append(Pending(name, photo, faces, self.choice.among(photo, faces)))
            full = sum(len(each.chosen) for each in group) >= self.attacker.batch_size
            if full or sum(each.photo.pixels.size // 3 for each in group) > HELD_PIXELS:
                yield group
                group = []
        if group:
            yield group

    def _edits(self, group: list[Pending], on_step: Callable[[float], None]) -> Iterator[Edit]:
        faces, size = [(p, face) for p in group for face in p.chosen], self.attacker.batch_size

        def advance(start: int, running: int, share: float) -> None:
            on_step((start + share * running) / len(faces))

        edits = []
        for start in range(0, len(faces), size):
            jobs = [
                Job(self.attacker.cut(p.photo, face), [], seed_for(self.seed, f"{p.name} {face}"))
                for p, face in faces[start : start + size]
            ]
            edits += self.attacker.edits(jobs, partial(advance, start, len(jobs)))
        return iter(edits)

    def _save(self, pending: Pending, edits: list[Edit]) -> None:
        name, photo = pending.name, pending.photo
        with self._leaving_out(name):
            saved = render(photo, edits, self.attacker.attack.limits, Path(name).suffix)
            faces = self.checker.check(photo, saved.photo, pending.faces, pending.chosen)
        if name not in self.results:  # A full disk is no fault of one photo, and ends the run.
            result = Result(name=name, source="", status=status_of(faces), faces=faces)
            self._record(self.folder.write(name, self.recipe, saved.data, result))

    @contextmanager
    def _leaving_out(self, name: str) -> Iterator[None]:
        try:
            yield
        except DiffAttackError as error:
            earlier = "".join(f" An earlier copy remains: {p}" for p in self.folder.copies(name))
            source = str(self.folder.photos[name])
            self._record(
                Result(name=name, source=source, status="left-out", error=f"{error}{earlier}")
            )

    def _record(self, result: Result) -> None:
        self.results[result.name] = result
        self.on_result(result)
