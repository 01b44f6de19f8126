"""The flags that several commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from diffattack.errors import UsageError

MODEL = "A built-in name, a card (.toml) or module:name"

Surrogates = Annotated[
    list[str] | None,
    Option(
        metavar="MODEL", help=f"{MODEL}, that gives gradients. Repeat. Default: sface, auraface."
    ),
]
Victims = Annotated[
    list[str] | None, Option(metavar="MODEL", help="A model that only scores the result. Repeat.")
]
Detector = Annotated[
    str | None, Option(metavar="NAME_OR_FILE", help="yunet (default), dlib, or a YuNet .onnx file.")
]
Protocol = Annotated[
    Literal["aligned", "whole-frame"] | None,
    Option(help="whole-frame: shrink the frame with no detection, as the field's papers do."),
]
Checkpoints = Annotated[
    Path | None,
    Option(metavar="DIR", help="The folder with ir152.pth and the field's other files."),
]
Backbone = Annotated[
    str | None, Option(metavar="NAME", help="compact, or a Stable Diffusion hub id or folder.")
]
Steps = Annotated[int | None, Option(min=1, help="Optimisation steps.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting of the method, such as psnr=36. Repeat."),
]
Seed = Annotated[int | None, Option(help="On a CPU, one seed gives one image. Default: 0.")]
Device = Annotated[
    str | None,
    Option(help="cpu, cuda, cuda:1 or mps; audit also takes cuda:0,cuda:1. Default: auto."),
]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16"] | None,
    Option(help="Of the optimisation. auto: bfloat16 where the hardware has it."),
]
BatchSize = Annotated[
    int | None, Option(min=1, help="Faces attacked at once. Default: by the device.")
]
Fmr = Annotated[
    float | None, Option(min=0, max=1, help="The verdict's false-match rate. Default: 1e-2.")
]
Limit = Annotated[int | None, Option(min=1, help="Only the first N pairs.")]
Face = Annotated[int | None, Option(min=1, metavar="N", help="Only face N, counted from the left.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]


def settings(assignments: list[str] | None) -> dict[str, Any] | None:
    """Values are read as TOML; what is not TOML is text, and `a,b` a list."""
    parsed = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise UsageError(f"--set {assignment}: write it as KEY=VALUE, such as psnr=36.")
        label, dot, name = key.rpartition(".")
        parsed[label + dot + name.lower().replace("-", "_")] = _value(text)
    return parsed or None


def _value(text: str) -> Any:
    for spelling in (text, f"[{text}]" if "," in text else ""):
        try:
            return tomllib.loads(f"value = {spelling}")["value"]
        except ValueError, RecursionError:
            continue
    return text


def given(**flags: Any) -> dict[str, Any]:
    """Those that the user typed, so that defaults stand in one place: the library."""
    return {name: value for name, value in flags.items() if value is not None}
