import hashlib
import os
import sys
from importlib.util import find_spec
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm
from skimage.data import astronaut

from diffattack.errors import DiffAttackError
from diffattack.metrics.frechet import frechet_distance, load_features

IMAGES = [astronaut()[:224, :224], astronaut()[100:400, :300]]


@pytest.mark.parametrize("count", [8, 200])
def test_the_distance_is_the_textbook_formula(count):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(count, 20)), random.normal(1, 2, (count + 3, 20))
    first, second = np.cov(a.T), np.cov(b.T)
    trace = np.trace(first + second - 2 * sqrtm(first @ second).real)
    assert frechet_distance(a, b) == pytest.approx(((a.mean(0) - b.mean(0)) ** 2).sum() + trace)
    assert frechet_distance(a, a + 3) == pytest.approx(20 * 9)
    assert 0 <= frechet_distance(a, a) < 1e-9


def test_one_image_is_refused():
    with pytest.raises(DiffAttackError, match="two images"):
        frechet_distance(np.ones((1, 4)), np.ones((5, 4)))


def test_dinov2_gives_the_class_token(tmp_path, capfd):
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    network = Dinov2Model(config).eval()
    network.save_pretrained(tmp_path)
    capfd.readouterr()
    features = load_features("dinov2", tmp_path, "cpu")
    assert capfd.readouterr() == ("", "")
    normalised = (IMAGES[0] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    tokens = network(torch.tensor(normalised).float().permute(2, 0, 1)[None]).last_hidden_state
    np.testing.assert_allclose(features(IMAGES)[0], tokens[0, 0].detach(), atol=1e-4)
    assert (features.label, features([]).shape) == ("FD-DINOv2", (0, 16))
    (tmp_path / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(DiffAttackError, match="not DINOv2"):
        load_features("dinov2", tmp_path, "cpu")


@pytest.fixture
def inception_class(monkeypatch):
    """torch-fidelity imports torchvision, which its Inception does not use."""
    if find_spec("torch_fidelity") is None:
        pytest.skip('no torch-fidelity: pip install ".[fid]"')
    if find_spec("torchvision") is None:
        for part in ("", ".datasets", ".transforms", ".transforms.functional"):
            monkeypatch.setitem(sys.modules, f"torchvision{part}", MagicMock())
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

    return FeatureExtractorInceptionV3


def test_inception_is_torch_fidelitys(inception_class, tmp_path, monkeypatch):
    torch.save({}, tmp_path / "weights.pth")
    with monkeypatch.context() as patch:
        patch.setattr(inception_class, "load_state_dict", lambda *_: None)
        network = inception_class("stand-in", ["2048"], tmp_path / "weights.pth")
    for weight in (p for p in network.parameters() if p.ndim == 4):
        weight *= 6**0.5  # Keeps the signal alive through the untrained layers.
    torch.save(network.state_dict(), tmp_path / "weights.pth")
    features = load_features("inception", tmp_path / "weights.pth", "cpu")
    (expected,) = network(torch.tensor(IMAGES[1]).permute(2, 0, 1)[None])
    first, second = features(IMAGES)
    np.testing.assert_allclose(second, expected[0], atol=1e-4)
    assert features.label == "FID"
    assert not np.allclose(first, second, atol=1e-3)


def test_inception_is_fetched_once_and_checked(inception_class, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(inception_class, "load_state_dict", lambda *_: None)
    old = tmp_path / "weights-00000000.pth"
    torch.save({"weight": torch.ones(1)}, old, _use_new_zipfile_serialization=False)
    address = f"{inception_class.__module__}.URL_INCEPTION_V3"
    monkeypatch.setattr(address, old.as_uri())
    with pytest.raises(DiffAttackError, match="damaged"):
        load_features("inception")
    right = old.rename(tmp_path / f"weights-{hashlib.sha256(old.read_bytes()).hexdigest()[:8]}.pth")
    monkeypatch.setattr(address, right.as_uri())
    assert load_features("inception").label == "FID"
    right.unlink()
    assert load_features("inception").label == "FID"


def test_a_weights_file_cannot_run_code(inception_class, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"weight": MakesFolder()}, tmp_path / "weights.pth")
    with pytest.raises(DiffAttackError, match="damaged or another file"):
        load_features("inception", tmp_path / "weights.pth", "cpu")
    assert not (tmp_path / "made").exists()
