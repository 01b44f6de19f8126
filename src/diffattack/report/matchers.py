"""How each recogniser turns a score into a verdict."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from diffattack.rates import fmr_name
from diffattack.run import ModelRecord

# One value for each pair of the run. NaN: not measured.
Scores = NDArray[np.float64]
Verdicts = NDArray[np.float64]  # 1 for a match, 0 for none.
NO_FACE = -np.inf


@dataclass(frozen=True)
class Matcher:
    """`threshold` gives the verdicts. Its `fmr` is None where nobody has stated one."""

    name: str
    scale: Literal["cosine", "score", "distance"]
    threshold: float | None
    fmr: str | None
    origin: str | None
    thresholds: dict[str, float]

    @classmethod
    def of(cls, model: ModelRecord, fmr: float) -> Matcher:
        known = {fmr_name(float(rate)): value for rate, value in model.thresholds.items()}
        if (rate := fmr_name(fmr)) in known:
            return cls(model.name, "cosine", known[rate], rate, model.origin, known)
        origin = None if model.maker_threshold is None else "its maker"
        return cls(model.name, "cosine", model.maker_threshold, None, origin, known)

    @property
    def imported(self) -> bool:
        return self.scale != "cosine"

    @property
    def operating_point(self) -> str:
        if self.threshold is None:
            return "no threshold"
        if self.fmr:
            return f"FMR {self.fmr}"
        return f"{'owner' if self.imported else 'maker'}'s threshold, no stated FMR"

    def accepts(self, scores: Scores, threshold: float | None = None) -> Verdicts:
        """With no threshold, here or given, nothing is judged."""
        threshold = self.threshold if threshold is None else threshold
        if threshold is None:
            return np.full_like(scores, np.nan)
        # Outside systems often round their scores, and a tie must not pass as a failed attack.
        compare = {"cosine": np.greater, "score": np.greater_equal, "distance": np.less_equal}
        matched = np.isfinite(scores) & compare[self.scale](scores, threshold)
        return np.where(np.isnan(scores), np.nan, matched)
