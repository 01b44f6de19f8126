"""Detectors by name or file."""

from pathlib import Path

from diffattack.faces.detector import Detector, WholeFrame
from diffattack.faces.dlib_detector import DlibDetector
from diffattack.faces.yunet import YuNet
from diffattack.files import hub_file

OFFLINE = (
    "Offline, `diffattack demo` works, and so does --detector dlib --surrogate dlib "
    "(extra 'demo'), or a YuNet .onnx file with cards of your own."
)


def load_detector(detector: str | Path | Detector = "yunet") -> Detector:
    """`yunet` (from the hub), `dlib`, `whole-frame`, or the path of a YuNet model."""
    match detector:
        case Detector():
            return detector
        case "dlib":
            return DlibDetector()
        case "whole-frame":
            return WholeFrame()
        case "yunet":
            repo, file = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
            return YuNet(hub_file(repo, file, OFFLINE))
        case _:
            return YuNet(Path(detector))
