"""The one class that knows where things lie in a run folder."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from pydantic import ValidationError

from diffattack.errors import DiffAttackError, UsageError
from diffattack.files import ensure_writable, write_atomically
from diffattack.files.reading import read_text
from diffattack.run.records import FORMAT, Arm, Manifest, PairRecord, Trial, digest
from diffattack.validation import validated

MAX_MANIFEST_MB = 2048


def slug(name: str) -> str:
    """A folder's name that is safe anywhere and differs for different `name`s."""
    safe = re.sub(r"[^a-z0-9+_-]+", "-", name.lower()).strip("+_-")[:60]
    return name if safe == name and name else f"{safe or 'x'}.{digest(name)[:6]}"


class RunFolder:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser()
        self.manifest_path = self.root / "run.json"
        self.slurm_logs = self.root / "slurm"
        self.report_path = self.root / "report.html"
        self.summary_path = self.root / "summary.json"

    def create(self) -> None:
        """Take a new or empty folder, or an earlier run. Any other folder holds someone's files."""
        locks = self.root / "locks"
        if self.root.is_dir() and not (locks.is_dir() or self.manifest_path.exists()):
            others = [path for path in self.root.iterdir() if not path.name.startswith(".")]
            if others and locks not in others:
                raise UsageError(f"{self.root} holds files and is no run. Choose a new folder.")
        ensure_writable(locks)
        if self.manifest_path.exists():
            self._stored_manifest()

    def manifest(self) -> Manifest:
        if not self.manifest_path.is_file():
            raise DiffAttackError(f"{self.root} is no run. Give the -o of `diffattack audit`.")
        remedy = "Run the same audit again to write it anew."
        return validated(Manifest, self._stored_manifest(), str(self.manifest_path), remedy)

    def _stored_manifest(self) -> dict[str, Any]:
        try:
            document = dict(json.loads(read_text(self.manifest_path, MAX_MANIFEST_MB, "JSON")))
        except ValueError, TypeError, RecursionError:
            return {}
        if document.get("format", FORMAT) != FORMAT:
            raise DiffAttackError(
                f"{self.manifest_path} has format {document['format']!r}, which a later "
                "diffattack wrote. Upgrade to open it."
            )
        return document

    def batch_sizes(self) -> dict[str, int]:
        """Those that an earlier start of this run recorded, by the arm's key."""
        try:
            return {arm.key: arm.batch_size for arm in self.manifest().arms}
        except DiffAttackError:
            return {}

    def preparing(self) -> FileLock:
        """Held while a process calibrates and writes the manifest."""
        return FileLock(self.root / "locks" / "manifest.lock")

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.manifest_path, manifest.model_dump_json(indent=1))

    def image(self, arm: Arm, pair: PairRecord) -> Path:
        """The clean arm's images are the sources, where they lie."""
        if arm.kind == "clean":
            return Path(pair.source or "")
        return self.root / "images" / arm.folder / f"{pair.id}.png"

    def trial(self, arm: Arm, pair: PairRecord, key: str) -> Trial | None:
        """None unless it is stored whole and was made under `key`."""
        try:
            trial = Trial.model_validate_json(self._trial_path(arm, pair).read_bytes())
        except OSError, ValidationError:
            return None
        return trial if trial.key == key else None

    def trials(self, manifest: Manifest, arm: Arm) -> Iterator[tuple[PairRecord, Trial | None]]:
        for batch in manifest.batches(arm):
            key = manifest.batch_key(arm, batch)
            yield from ((pair, self.trial(arm, pair, key)) for pair in batch)

    def write_trial(self, arm: Arm, pair: PairRecord, trial: Trial) -> None:
        write_atomically(self._trial_path(arm, pair), trial.model_dump_json(exclude_defaults=True))

    def _trial_path(self, arm: Arm, pair: PairRecord) -> Path:
        return self.root / "trials" / arm.folder / f"{pair.id}.json"

    def vector(self, network: str, image: str) -> NDArray[np.float32] | None:
        """What the network with that digest gave for the image with that hash."""
        try:
            return np.array(np.load(self._vector_path(network, image), mmap_mode="r"), np.float32)
        except OSError, ValueError, EOFError:
            return None

    def write_vector(self, network: str, image: str, vector: NDArray[np.float32]) -> None:
        stored = io.BytesIO()
        np.save(stored, vector)
        write_atomically(self._vector_path(network, image), stored.getvalue())

    def _vector_path(self, network: str, image: str) -> Path:
        return self.root / "vectors" / digest(network) / f"{digest(image)}.npy"

    def calibration(self, key: str) -> Path:
        return self.root / "calibrations" / f"{key}.json"

    def table(self, name: str, suffix: str) -> Path:
        return self.root / "tables" / f"{name}{suffix}"

    def imported(self, name: str) -> Path:
        """The scores of the outside system with that name."""
        return self.root / "imported" / f"{slug(name.casefold())}.json"

    def imports(self) -> list[Path]:
        return sorted((self.root / "imported").glob("[!.]*.json"))

    @contextmanager
    def claim(self, arm: Arm, batch: int, wait: bool) -> Iterator[bool]:
        """Whether this process holds the batch. A claim ends with its process, even if killed."""
        lock = FileLock(self.root / "locks" / f"{digest(arm.folder)}-{batch}.lock")
        try:
            held = lock.acquire(blocking=wait)
        except Timeout:
            yield False
        else:
            with held:
                yield True
