import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import diffattack
from diffattack.attacks import Attacker, make_attack
from diffattack.errors import UsageError
from diffattack.photos import read_photo


@pytest.fixture(scope="module")
def dlib():
    return {"surrogates": [diffattack.load_recognizer("dlib")], "detector": "dlib", "steps": 8}


@pytest.fixture
def album(portraits, tmp_path):
    (tmp_path / "album/day 2").mkdir(parents=True)
    Image.open(portraits[0]).save(tmp_path / "album/a.JPG", quality=92)
    shutil.copy(portraits[1], tmp_path / "album/day 2/ü.png")
    Image.new("RGB", (200, 200), "teal").save(tmp_path / "album/sea.png")
    Image.open(portraits[0]).save(tmp_path / "album/old.gif")
    (tmp_path / "album/cut.png").write_bytes(portraits[0].read_bytes()[:2000])
    return tmp_path / "album"


@pytest.fixture
def group(portraits, tmp_path):
    canvas = Image.new("RGB", (900, 300), "grey")
    for place, portrait in zip((20, 600), portraits, strict=True):
        canvas.paste(Image.open(portrait), (place, 20))
    canvas.save(tmp_path / "group.png")
    return tmp_path / "group.png"


def files(folder):
    return sorted(
        p.relative_to(folder).as_posix() for p in folder.rglob("*.*") if ".diff" not in str(p)
    )


def test_a_folder_keeps_its_names_and_formats_and_resumes(album, dlib, tmp_path, monkeypatch):
    output = album / "safe"
    results = diffattack.protect(album, output, **dlib)
    statuses = {result.name: result.status for result in results}
    left_out = dict.fromkeys(("cut.png", "old.gif", "sea.png"), "left-out")
    assert statuses == {"a.JPG": "protected", "day 2/ü.png": "protected"} | left_out
    assert files(output) == ["a.JPG", "day 2/ü.png"]
    assert Image.open(output / "a.JPG").format == "JPEG"
    assert 0.8 < (output / "a.JPG").stat().st_size / (album / "a.JPG").stat().st_size < 1.25
    assert all(face.psnr >= 38 for result in results for face in result.faces)
    assert not any(str(tmp_path) in p.read_text() for p in output.glob(".diffattack/*"))
    monkeypatch.delattr(Attacker, "edits")
    assert diffattack.protect(album, output, **dlib) == results


def test_a_photo_that_still_matches_is_set_apart(album, dlib, cli, tmp_path):
    output = tmp_path / "safe"
    diffattack.protect(album / "a.JPG", output, **dlib)
    weak = ["--detector", "dlib", "--surrogate", "dlib", "--steps", 1, "--set", "psnr=55"]
    code, out, _ = cli("protect", album / "a.JPG", "-o", output, *weak)
    assert code == 1
    assert files(output) == ["still-recognised/a.JPG"]
    assert "still-recognised: a.JPG" in out
    assert "proves less" in out
    assert "future models" in out
    code, out, _ = cli("protect", album / "a.JPG", "-o", output, *weak, "--json")
    assert json.loads(out)["photos"][0]["faces"][0]["checks"][0]["matches"] is True


def test_with_no_threshold_nothing_is_called_protected(people, tiny_cards, tmp_path):
    bare = tiny_cards[0].with_stem("ash-uncalibrated")
    options = {
        "surrogates": tiny_cards[1:],
        "victims": [bare],
        "detector": "whole-frame",
        "steps": 1,
    }
    photos = [people / "p00/a.png", people / "p01/a.png"]
    assert {r.status for r in diffattack.protect(photos, tmp_path, **options)} == {"unchecked"}
    assert files(tmp_path) == ["unchecked/a-2.png", "unchecked/a.png"]


@pytest.mark.parametrize(
    ("choice", "altered"),
    [({}, [True, True]), ({"face": 1}, [True, False]), ({"me": 1}, [False, True])],
)
def test_only_the_chosen_faces_change(group, portraits, dlib, tmp_path, choice, altered):
    choice = {"me": portraits[1]} if "me" in choice else choice
    (result,) = diffattack.protect(group, tmp_path / "safe", **dlib | {"steps": 1}, **choice)
    changed = (np.array(Image.open(result.output)) != read_photo(group).pixels).any((0, 2))
    assert [changed[:350].any(), changed[550:].any()] == altered
    assert not changed[350:550].any()
    assert all((face.checks[0].me is not None) == ("me" in choice) for face in result.faces)


def test_originals_are_never_written_to(album, dlib, portraits, tmp_path):
    before = {path: path.read_bytes() for path in album.rglob("*.*")}
    with pytest.raises(UsageError, match="would overwrite the original"):
        diffattack.protect(album, album, **dlib)
    namesake = shutil.copy(portraits[0], tmp_path / "ü.png")
    (result,) = diffattack.protect(namesake, album / "day 2", **dlib)
    assert result.name == "ü-2.png"
    assert before == {path: path.read_bytes() for path in before}


def test_another_photos_copy_and_an_edited_copy_are_kept(people, tiny_cards, tmp_path):
    def protect(person):
        options = {"surrogates": tiny_cards[:1], "detector": "whole-frame", "steps": 1}
        return diffattack.protect(people / person / "a.png", tmp_path, **options)[0]

    first = protect("p00")
    assert [protect("p01").name, protect("p00").name, protect("p01").name] == [
        "a-2.png",
        "a.png",
        "a-2.png",
    ]
    with Path(first.output).open("ab") as file:
        file.write(b"edited")
    assert protect("p00").name == "a-3.png"
    assert Path(first.output).read_bytes().endswith(b"edited")


def test_the_person_left_unaltered_is_still_recognised(group, portraits, dlib, tmp_path):
    (result,) = diffattack.protect(group, tmp_path / "safe", face=1, me=portraits[1], **dlib)
    assert result.status == "still-recognised"
    assert [face.checks[0].matches for face in result.faces] == [False, True]


def test_plain_adapters_get_their_own_rate_as_in_an_attack(portraits, dlib, tmp_path):
    def pixels(folder, **settings):
        settings = {"whiten": False, **settings}
        (result,) = diffattack.protect(
            portraits[0], tmp_path / folder, **dlib | {"steps": 2}, settings=settings
        )
        return read_photo(Path(result.output)).pixels

    rate = make_attack("diffattack-plus", {"whiten": False}).adapter_rate
    assert np.array_equal(pixels("unset"), pixels("set", rate=rate))
