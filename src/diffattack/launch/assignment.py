"""The part of an audit that one process is given."""

import os
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from diffattack.errors import UsageError
from diffattack.plan import Plan
from diffattack.run import RunFolder


@dataclass(frozen=True)
class Assignment:
    """Share I of N of a plan, and what gives the plan's paths and module names their meaning."""

    plan: Plan
    run: RunFolder
    share: tuple[int, int]
    device: str | None = None  # Its own, where the plan names several.
    directory: Path = field(default_factory=Path.cwd)
    module_path: tuple[str, ...] = field(default_factory=lambda: tuple(sys.path))

    @property
    def devices(self) -> list[str]:
        return [device.strip() for device in self.plan.device.split(",")]

    def on(self, device: str) -> Assignment:
        return replace(self, device=device)

    def split(self, parts: int) -> list[Assignment]:
        """Shares that have no batch in common, and together make up this one."""
        index, count = self.share
        return [replace(self, share=(index + n * count, count * parts)) for n in range(parts)]

    def require_portable(self) -> None:
        """A loaded network, or a class from a notebook, exists only in this process."""
        plan = self.plan
        for given in (*plan.model, *plan.victim, *plan.surrogate, *(m.name for m in plan.method)):
            if not isinstance(given, str | Path | None):
                raise UsageError(
                    f"{getattr(given, 'name', given)} is a Python object, which cannot go to "
                    "another process. Put it in a module and give it as module:name, or use one "
                    "device without slurm."
                )

    def move_in(self) -> None:
        """Make this process find files and modules as the one that made the assignment does."""
        os.chdir(self.directory)
        sys.path.extend([entry for entry in self.module_path if entry not in sys.path])
