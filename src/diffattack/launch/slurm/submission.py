"""The jobs of one invocation, and their folder.

submitit hands a job its work as a pickle, and loading a pickle runs code. So every invocation
makes a new folder that only its owner can write to, and hears from its jobs in JSON.
"""

import io
import shlex
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from diffattack.errors import DiffAttackError, import_extra
from diffattack.files import ensure_writable
from diffattack.launch.assignment import Assignment
from diffattack.launch.slurm.commands import SlurmCommandError, cancel
from diffattack.launch.slurm.job import run_job
from diffattack.launch.status import Status
from diffattack.run import RunFolder


class Submission:
    def __init__(self, run: RunFolder, parameters: dict[str, Any]) -> None:
        self._submitit = import_extra("submitit", "slurm")
        parent = run.slurm_logs.absolute()
        ensure_writable(parent)
        self.folder = Path(tempfile.mkdtemp(prefix="diffattack-", dir=parent))
        # -P keeps the current folder, which may be someone else's run, off the module path.
        python = shlex.join([sys.executable, "-P"])
        self._executor = self._submitit.SlurmExecutor(self.folder, python=python)
        self._executor.update_parameters(job_name=self.folder.name, **parameters)

    def submit(self, shards: Sequence[Assignment]) -> dict[str, Assignment]:
        """As one array. Returns the shards by the ids of their jobs."""
        try:
            with redirect_stderr(io.StringIO()):  # submitit prints the refusal that it raises.
                jobs = self._executor.map_array(run_job, shards, map(self._status_file, shards))
        except (
            self._submitit.core.utils.FailedJobError,
            self._submitit.core.utils.FailedSubmissionError,
        ) as error:
            raise DiffAttackError(
                f"Slurm refused the jobs: {' '.join(str(error).split())}. Check --slurm-set."
            ) from error
        return {job.job_id: shard for job, shard in zip(jobs, shards, strict=True)}

    def status(self, shard: Assignment) -> Status:
        try:
            return Status.model_validate_json(self._status_file(shard).read_bytes())
        except OSError, ValidationError:
            return Status(stage="preparing")

    def _status_file(self, shard: Assignment) -> Path:
        return self.folder / f"shard-{shard.share[0]}.json"

    def log(self, job: str) -> Path:
        return Path(self._submitit.core.utils.JobPaths(self.folder, job).stdout)

    def cancel(self) -> None:
        try:
            cancel(self.folder.name)
        except SlurmCommandError as error:
            raise DiffAttackError(
                f"{error} The jobs may still run. End them with: scancel --name={self.folder.name}"
            ) from error

    def remove_pickles(self) -> None:
        for path in self.folder.glob("*.pkl"):
            path.unlink(missing_ok=True)
