"""Users' settings, cards and plans checked by pydantic, with its findings put in one line."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from diffattack.errors import DiffAttackError


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name.lower(), list(known), n=1)
    return f" (did you mean {close[0]}?)" if close else ""


def validated[Model: BaseModel](
    model: type[Model],
    values: Mapping[str, Any],
    subject: str,
    remedy: str,
    error: type[DiffAttackError] = DiffAttackError,
) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as invalid:
        causes = []
        for finding in invalid.errors()[:3]:
            key = ".".join(map(str, finding["loc"]))
            if finding["type"] == "extra_forbidden":
                causes.append(f"unknown key {key}{suggestion(key, model.model_fields)}")
            else:
                cause = finding["msg"].removeprefix("Value error, ")
                causes.append(f"{key}: {cause}" if key else cause)
        raise error(f"{subject}: {'; '.join(causes)}. {remedy}") from invalid
