import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from diffattack.calibration import Calibrated, calibrate, read_people
from diffattack.errors import DiffAttackError, UsageError
from diffattack.faces import WholeFrame, load_detector
from diffattack.recognizers import load_recognizer, recognizer_from


@pytest.mark.parametrize("model", ["card", "sface"])
def test_a_saved_card_loads_from_its_new_place(model, tiny_cards, people, tmp_path, hub_cache):
    recognizer = load_recognizer(tiny_cards[0] if model == "card" else model)
    calibrated, path = calibrate(recognizer, people, WholeFrame()), tmp_path / "new" / "card.toml"
    calibrated.save(path)
    loaded = load_recognizer(path)
    assert loaded.digest == recognizer.digest
    assert loaded.card.hub == recognizer.card.hub
    assert loaded.threshold(0.1) == calibrated.recognizer.threshold(0.1)
    assert "32 photos of 16 people" in loaded.threshold(0.1).origin
    assert loaded.threshold(0.01) is None
    np.testing.assert_array_equal(loaded.mean, calibrated.recognizer.mean)
    for _ in ("the card", "its mean embedding"):
        with pytest.raises(UsageError, match="exists already"):
            calibrated.save(path)
        path.unlink(missing_ok=True)


def test_the_built_in_dlib_is_saved_by_name(tmp_path):
    pytest.importorskip("dlib")
    recognizer = load_recognizer("dlib")
    assert "London" in recognizer.threshold(1e-3).origin
    Calibrated(recognizer).save(tmp_path / "card.toml")
    assert load_recognizer(tmp_path / "card.toml").card.weights == recognizer.card.weights


def test_the_card_of_python_code_names_no_weights(people, tmp_path):
    module = torch.nn.AdaptiveAvgPool2d(4)
    calibrate(recognizer_from(module, "sface"), people, WholeFrame()).save(tmp_path / "card.toml")
    loaded = recognizer_from(module, tmp_path / "card.toml")
    assert (loaded.card.weights, loaded.card.hub, loaded.mean.shape) == (None, None, (48,))


def test_bad_photos_are_named_and_left_out(tiny_cards, people, tmp_path, hub_cache):
    folder = shutil.copytree(people, tmp_path / "faces")
    (folder / "p00" / "cut.jpg").write_bytes(b"\xff\xd8")
    Image.new("RGB", (64, 64)).save(folder / "p01" / "dark.png")
    recognizer = load_recognizer(tiny_cards[0])
    calibrated = calibrate(recognizer, read_people(folder), load_detector())
    calibration = calibrated.recognizer.card.calibration
    assert ["cut.jpg" in calibrated.skipped[0], "dark.png" in calibrated.skipped[1]] == [True] * 2
    assert (calibration.failures_to_detect, calibration.impostor_pairs) == (1, 480)
    with pytest.raises(DiffAttackError, match="is usable"):
        calibrate(recognizer, {"a": [folder / "gone.png"]}, WholeFrame())


@pytest.mark.parametrize(("name", "tolerance"), [("mobileface", 0.002), ("dlib", 0.0005)])
def test_the_test_beds_thresholds_are_reproduced(testbed, name, tolerance):
    recognizer = load_recognizer(testbed / "models" / f"{name}.toml")
    detector = load_detector(testbed / "models" / "yunet.onnx")
    ours = calibrate(recognizer, testbed / "celeba_hq" / "calibration", detector).recognizer
    expected = recognizer.card.calibration.thresholds
    assert ours.card.calibration.thresholds == pytest.approx(expected, abs=tolerance)
    np.testing.assert_allclose(ours.mean, recognizer.mean, atol=0.001)
