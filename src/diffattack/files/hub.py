"""Find weights in a folder, in the hub's cache or on the hub, in that order.

The hub's client is imported late because it is slow to import and most runs never need it.
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from diffattack.errors import DiffAttackError

PATIENCE_SECONDS = 15.0
_DAY_SECONDS = 24 * 60 * 60


def hub_file(repo: str, filename: str, offline: str) -> Path:
    """One file of a hub repository, or of a folder. `offline` says what works without the hub."""
    if Path(repo).is_dir():
        if not Path(repo, filename).is_file():
            raise DiffAttackError(f"The folder {repo} has no file {filename}. {offline}")
        return Path(repo, filename)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _explained(f"{filename} of {repo}", offline):
        cached = try_to_load_from_cache(repo, filename)
        if isinstance(cached, str):
            return Path(cached)
        _knock(repo)
        return Path(hf_hub_download(repo, filename))


def hub_folder(repo_or_folder: str, patterns: list[str], offline: str) -> Path:
    """A folder as it is, or one that holds the files of a hub repository that match `patterns`."""
    if Path(repo_or_folder).is_dir():
        return Path(repo_or_folder)
    from huggingface_hub import snapshot_download

    with _explained(repo_or_folder, offline):
        cached = _complete_snapshot(repo_or_folder, patterns)
        if cached:
            return cached
        _knock(repo_or_folder)
        folder = Path(snapshot_download(repo_or_folder, allow_patterns=patterns))
    if not _files(folder):
        raise DiffAttackError(f"{repo_or_folder} holds none of {', '.join(patterns)}. {offline}")
    return folder


def _complete_snapshot(repo: str, patterns: list[str]) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(repo, allow_patterns=patterns, local_files_only=True))
    except FileNotFoundError:
        return None
    # The client checks a snapshot only where it has kept the repository's listing. Without one it
    # returns whatever an interrupted download left, and the patterns are all there is to go by.
    checked = (folder.parents[1] / "trees" / f"{folder.name}.json").is_file()
    files = _files(folder)
    found = (any(fnmatch(file, pattern) for file in files) for pattern in patterns)
    return folder if (any(found) if checked else all(found)) else None


def _files(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def _knock(repo: str) -> None:
    """Fail soon on a silent hub: a download's first request may wait without any limit."""
    from huggingface_hub import HfApi, constants

    # Set to weeks or more, as for a slow mirror, this wait overflows the client's socket timer.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY_SECONDS)
    HfApi().model_info(repo, timeout=PATIENCE_SECONDS)


@contextmanager
def _explained(what: str, offline: str) -> Iterator[None]:
    try:
        yield
    # The client lets through the errors of its transports, which share no narrower base.
    except Exception as error:
        raise DiffAttackError(f"Cannot get {what}: {_cause(error)}. {offline}") from error


def _cause(error: BaseException) -> str:
    from huggingface_hub import constants, errors

    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        return _cause(error.__cause__)
    if isinstance(error, errors.HFValidationError):
        return "it is neither a folder nor a hub id such as owner/name"
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "it is not in the cache, and HF_HUB_OFFLINE forbids a download"
    if isinstance(error, errors.GatedRepoError):
        return "it is gated. Accept its terms on the hub, then run: hf auth login"
    if isinstance(error, errors.RepositoryNotFoundError):
        return "there is no such folder or public repository. For a private one, run: hf auth login"
    if isinstance(error, errors.HfHubHTTPError):
        return f"the hub answered {error.response.status_code} {error.response.reason_phrase}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
        return f"{constants.HF_HUB_CACHE}: {error.strerror}. Set HF_HOME to another folder"
    return f"the hub is down, slow or out of reach ({type(error).__name__})"
