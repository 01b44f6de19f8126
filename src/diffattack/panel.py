"""The detector and the recognisers of one piece of work, and the role of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from diffattack.errors import UsageError
from diffattack.faces import Detector, Face, WholeFrame, load_detector
from diffattack.photos import Photo
from diffattack.recognizers import Embedding, Model, Recognizer, load_recognizer

Role = Literal["surrogate", "black-box", "white-box"]
Protocol = Literal["aligned", "whole-frame"]


@dataclass(frozen=True)
class Sighted:
    """A face and the photo that shows it."""

    photo: Photo
    face: Face

    def cropped(self) -> Sighted:
        """Without the distant parts of a large photo, so that many can be held at once."""
        reach = 3 * self.face.size
        left, top = np.maximum(self.face.centre - reach, 0).astype(int)
        right, bottom = np.maximum(self.face.centre + reach, 1).astype(int)
        x, y, width, height = self.face.box
        face = Face(self.face.landmarks - [left, top], (x - left, y - top, width, height))
        return Sighted(
            Photo(self.photo.pixels[top:bottom, left:right].copy(), self.photo.name), face
        )


@dataclass(frozen=True)
class Panel:
    detector: Detector
    surrogates: Sequence[Recognizer]
    victims: Sequence[Recognizer]

    @property
    def roles(self) -> list[tuple[Recognizer, Role]]:
        """A victim that is also a surrogate, under whatever name, is white-box."""
        victims: list[tuple[Recognizer, Role]] = [
            (
                victim,
                "white-box" if any(map(victim.is_same_network, self.surrogates)) else "black-box",
            )
            for victim in self.victims
        ]
        return [*victims, *((s, "surrogate") for s in self.surrogates if s not in self.victims)]


def choose_detector(detector: str | Path | Detector | None, protocol: Protocol) -> Detector:
    if protocol not in ("aligned", "whole-frame"):
        raise UsageError(f"{protocol}: no such protocol. Use aligned or whole-frame.")
    return WholeFrame() if protocol == "whole-frame" else load_detector(detector or "yunet")


def load_models(
    models: Sequence[Model], detector: Detector, checkpoints: Path | None
) -> dict[Model, Recognizer]:
    """Each model once, under a name of its own."""
    loaded: dict[Model, Recognizer] = {}
    for model in models:
        if not isinstance(model, Model):
            raise UsageError(
                f"A {type(model).__name__} is no model. Give a name or the path of a card; from "
                "Python, wrap a network in diffattack.recognizer_from."
            )
    for model in dict.fromkeys(models):
        recognizer = load_recognizer(model, checkpoints)
        taken = {other.name.casefold() for other in loaded.values()}
        names = (recognizer.name, *(f"{recognizer.name}-{n}" for n in range(2, len(models) + 2)))
        name = next(name for name in names if name.casefold() not in taken)
        if name != recognizer.name:
            recognizer = replace(recognizer, card=recognizer.card.model_copy(update={"name": name}))
        loaded[model] = recognizer.seen_by(detector)
    return loaded


def find_again(detector: Detector, photo: Photo, face: Face) -> Face | None:
    """The same face, detected afresh in an altered photo."""
    main = detector.main_face(photo.pixels)
    if main is None or main.is_at(face):
        return main
    return next((other for other in detector.faces(photo.pixels) if other.is_at(face)), None)


def identity(recognizer: Recognizer, photos: Sequence[Sighted]) -> Embedding:
    """The unit embedding of one person, from one photo or several."""
    return unit_mean([recognizer.embed(seen.photo.pixels, seen.face) for seen in photos])


def unit_mean(embeddings: Sequence[Embedding]) -> Embedding:
    total = np.sum(embeddings, axis=0)
    return np.asarray(total / max(float(np.linalg.norm(total)), 1e-12), np.float32)
