"""The output folder: where each copy goes, and what an interrupted run has already done."""

import hashlib
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from diffattack.files import ensure_writable, refuse_overwrite, sha256, write_atomically
from diffattack.protection.results import Result, Status
from diffattack.run import digest

PLACES: dict[Status, str] = {
    "protected": "",
    "still-recognised": "still-recognised",
    "unchecked": "unchecked",
}


class Receipt(BaseModel):
    """Hashes and cosines. It holds no path, so the folder may be shared as it is."""

    recipe: str
    original: str
    copies: list[str]  # The latest first, then any that it was about to replace.
    result: Result


class OutputFolder:
    """`photos` maps the name of each copy to its original.

    A file here is replaced only if it is an untouched copy of the very same original. Otherwise
    the new copy becomes `name-2`.
    """

    def __init__(
        self, root: Path, given: Sequence[tuple[Path, Path]], keep: Sequence[Path]
    ) -> None:
        self.root = root
        refuse_overwrite((root / name for _, name in given), [*(path for path, _ in given), *keep])
        ensure_writable(root)
        self.photos: dict[str, Path] = {}
        taken: set[str] = set()
        for original, wanted in given:
            if wanted.parts[0].casefold() in PLACES.values():
                wanted = Path(f"{wanted.parts[0]}-2", *wanted.parts[1:])
            numbered = (
                wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1)
            )
            names = (name.as_posix() for name in numbered)
            name = next(n for n in names if n.casefold() not in taken and self._is_for(n, original))
            taken.add(name.casefold())
            self.photos[name] = original

    def copies(self, name: str) -> list[Path]:
        return [path for path in self._paths(name).values() if path.exists()]

    def finished(self, name: str, recipe: str) -> Result | None:
        receipt = self._receipt(name)
        if receipt is None or receipt.recipe != recipe:
            return None
        path = self._paths(name).get(receipt.result.status)
        if path and path.is_file() and [sha256(path)] == receipt.copies[:1]:
            return self._located(name, receipt.result)
        return None

    def write(self, name: str, recipe: str, data: bytes, result: Result) -> Result:
        """The receipt goes first, so that an interruption never leaves a copy unaccounted for."""
        path, earlier = self._paths(name)[result.status], self.copies(name)
        receipt = Receipt(
            recipe=recipe,
            original=sha256(self.photos[name]),
            copies=[hashlib.sha256(data).hexdigest(), *map(sha256, earlier)],
            result=result.model_copy(update={"name": "", "source": ""}),
        )
        write_atomically(self._receipt_path(name), receipt.model_dump_json())
        for copy in earlier:
            if copy != path:  # It must not stay under a verdict that no longer holds.
                copy.unlink()
        write_atomically(path, data)
        return self._located(name, result)

    def _is_for(self, name: str, original: Path) -> bool:
        if not (copies := self.copies(name)):
            return True
        receipt = self._receipt(name)
        if receipt is None or not original.is_file() or receipt.original != sha256(original):
            return False
        return all(copy.is_file() and sha256(copy) in receipt.copies for copy in copies)

    def _located(self, name: str, result: Result) -> Result:
        source, output = self.photos[name], self._paths(name)[result.status]
        return result.model_copy(
            update={"name": name, "source": str(source), "output": str(output)}
        )

    def _paths(self, name: str) -> dict[Status, Path]:
        return {status: self.root / place / name for status, place in PLACES.items()}

    def _receipt(self, name: str) -> Receipt | None:
        try:
            return Receipt.model_validate_json(self._receipt_path(name).read_bytes())
        except OSError, ValidationError:
            return None

    def _receipt_path(self, name: str) -> Path:
        return self.root / ".diffattack" / f"{digest(name)}.json"
