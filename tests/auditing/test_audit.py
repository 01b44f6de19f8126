import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from stand_ins import photo_of

import diffattack
from diffattack.auditing import making
from diffattack.auditing.draw import draw
from diffattack.errors import DiffAttackError, UsageError
from diffattack.faces import WholeFrame
from diffattack.photos import read_photo
from diffattack.recognizers import Recognizer
from diffattack.run import RunFolder

QUICK = {"protocol": "whole-frame", "steps": 2, "frechet": [], "defence": [], "equal_psnr": []}


@pytest.fixture
def audit(table, tiny_cards, tmp_path):
    def run(output="run", **keys):
        roles = {"victim": tiny_cards[0], "surrogate": tiny_cards[1], "pairs": table}
        given = QUICK | roles | {"method": "pgd", "batch_size": 2} | keys
        return diffattack.audit(output=tmp_path / output, **given)

    return run


@pytest.fixture
def attacked(monkeypatch):
    """The ids for which an attack has run."""
    ids, real = [], making.attacked

    def counted(pairs, *rest):
        ids.extend(pair.id for pair in pairs)
        return real(pairs, *rest)

    monkeypatch.setattr(making, "attacked", counted)
    return ids


def results(run):
    files = [*run.glob("images/**/*.png"), *run.glob("trials/**/*.json")]
    return {path.relative_to(run): path.read_bytes() for path in files}


def test_its_images_are_those_of_attack_with_no_victim(audit, table, tiny_cards, tmp_path):
    audit(method="diffattack-plus", model=tiny_cards, victim=None, surrogate=None, limit=3)
    options = {"protocol": "whole-frame", "steps": 2, "batch_size": 2, "limit": 3}
    rows = list(
        diffattack.attack_pairs(table, tmp_path / "out", surrogates=tiny_cards[1:], **options)
    )
    assert len(rows) == 3
    for row in rows:
        audited = tmp_path / "run/images/diffattack-plus/birch+cedar" / row.output.name
        assert audited.read_bytes() == row.output.read_bytes()


def test_a_killed_run_resumes_to_the_same_results(table, tiny_cards, tmp_path):
    keys = QUICK | {"pairs": str(table), "model": list(map(str, tiny_cards)), "batch_size": 2}
    keys |= {"method": "ti-dim", "steps": 10, "defence": ["jpeg"]}
    killed, calm = tmp_path / "killed", tmp_path / "calm"
    code = f"import diffattack; diffattack.audit(output={str(killed)!r}, **{keys!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while len(list(killed.glob("images/**/*.png"))) < 3 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert 3 <= len(list(killed.glob("images/**/*.png"))) < 12
    for run in (killed, calm):
        assert diffattack.audit(output=run, **keys).exit_code == 0
    assert results(killed) == results(calm)


def test_only_what_is_new_is_computed(audit, attacked, tiny_cards, tmp_path, monkeypatch):
    audit()
    audit(victim=[tiny_cards[0], tiny_cards[2]], defence="jpeg")
    assert len(attacked) == 4
    everything = {
        "victim": [tiny_cards[0], tiny_cards[2]],
        "defence": "jpeg",
        "method": ["pgd", "tip-im"],
    }
    audit(**everything)
    assert len(attacked) == 8
    audit("fresh", **everything)
    assert results(tmp_path / "run").keys() == results(tmp_path / "fresh").keys()
    for name, data in results(tmp_path / "run").items():
        read = json.loads if name.suffix == ".json" else bytes
        assert read(data) == read((tmp_path / "fresh" / name).read_bytes())
    monkeypatch.delattr(Recognizer, "embed")
    assert audit(**everything).exit_code == 0


def test_progress_counts_the_attacks_that_are_left(audit):
    def done_before(last, methods):
        seen = []
        audit(method=methods, progress=lambda task, done, total: seen.append((task, done / total)))
        shares = [(task, share) for task, share in seen if task.startswith("Auditing")]
        assert shares[-1][1] == 1
        return max(share for task, share in shares if last not in task)

    assert done_before("pgd", ["pgd"]) < 0.1
    assert done_before("tip-im", ["pgd", "tip-im"]) < 0.01


def test_a_changed_photo_setting_or_result_is_never_served_stale(audit, attacked, tmp_path):
    def redone(**keys):
        attacked.clear()
        audit(**keys)
        return attacked

    audit()
    Image.fromarray(photo_of(50, 0)).save(tmp_path / "faces/p13/a.png")
    assert redone() == ["pair2", "pair3"]
    next(tmp_path.glob("run/images/**/pair0.png")).write_bytes(b"cut off")
    assert redone() == ["pair0", "pair1"]
    before = results(tmp_path / "run")
    Image.fromarray(photo_of(51, 0)).save(tmp_path / "faces/p10/b.png")
    assert redone() == []
    assert results(tmp_path / "run") != before
    assert len(redone(set={"epsilon": 4})) == len(redone(set={"epsilon": 4}, seed=1)) == 4


def test_stored_cosines_ranks_and_quality_are_those_of_the_saved_file(audit, tiny_cards, tmp_path):
    audit(equal_psnr=40)
    run = RunFolder(tmp_path / "run")
    manifest, victim = (
        run.manifest(),
        diffattack.load_recognizer(tiny_cards[0]).seen_by(WholeFrame()),
    )
    pair, trial = next(run.trials(manifest, manifest.arms[1]))
    saved = read_photo(run.image(manifest.arms[1], pair)).pixels
    (face,) = WholeFrame().faces(saved)

    def cosine(person, shot):
        return float(victim.embed(saved, face) @ victim.embed(photo_of(person, shot), face))

    stored = trial.scores[manifest.score_key(pair, manifest.model("ash"), manifest.conditions[0])]
    expected = [cosine(10, 0), cosine(10, 1), cosine(0, 1)]
    assert [stored.target, stored.target_check, stored.source] == pytest.approx(expected, abs=1e-5)
    assert stored.rank == sum(cosine(p, 1) >= expected[1] for p in (0, 1, 2, 3, 10, 11, 12, 13))
    assert trial.quality["psnr-40"]["psnr"] == pytest.approx(40, abs=0.05)


def test_a_missing_photo_fails_its_trial_and_the_run(audit, tmp_path):
    (tmp_path / "faces/p01/a.png").unlink()
    assert audit().exit_code == 1
    assert len(list(tmp_path.glob("run/images/**/*.png"))) == 3


def test_a_folder_of_images_and_a_class_join_the_table(audit, tmp_path):
    class Brighter(diffattack.Attack):
        name = "brighter"

        def run(self, batch):
            return batch.sources.images + 10 / 255

    (tmp_path / "theirs").mkdir()
    for n in range(4):
        Image.fromarray(photo_of(10 + n, 0, side=200)).save(tmp_path / f"theirs/pair{n}.JPG")
    assert audit(method=[Brighter, str(tmp_path / "theirs")]).exit_code == 0
    brighter = read_photo(tmp_path / "run/images/brighter/birch/pair0.png").pixels
    assert np.median(brighter.astype(int) - photo_of(0, 0)) == 10
    stored = json.loads((tmp_path / "run/trials/theirs/imported/pair0.json").read_text())
    assert all(score["target"] > 0.99 for score in stored["scores"].values())


def test_faces_alone_calibrate_the_victim_on_other_people(audit, people, tiny_cards, tmp_path):
    keys = {"pairs": None, "faces": people, "victim": tiny_cards[0].with_stem("ash-uncalibrated")}
    with pytest.raises(DiffAttackError, match="FMR 1e-2 needs 1,000"):
        audit(**keys)
    audit(fmr=0.1, **keys)
    manifest = RunFolder(tmp_path / "run").manifest()
    assert list(manifest.model("ash").thresholds) == ["1e-1"]
    attacked = {who for pair in manifest.pairs for who in (pair.source_id, pair.target_id)}
    others = draw(people, False, None, 0, WholeFrame()).others
    assert len(attacked) == len(others) == 8
    assert not attacked & others.keys()


def test_the_papers_draw_has_five_targets_and_distinct_sources(people, tmp_path):
    (tmp_path / "flat").mkdir()
    for number, photo in enumerate(sorted(people.rglob("*.png"))):
        shutil.copy(photo, tmp_path / f"flat/{number}.png")
    pairs = draw(tmp_path / "flat", True, 10, 0, WholeFrame()).pairs
    assert len({(pair.target, pair.groups["group"]) for pair in pairs}) == 5
    assert len({pair.source for pair in pairs} | {pair.target for pair in pairs}) == 15
    assert pairs != draw(tmp_path / "flat", True, 10, 1, WholeFrame()).pairs


def test_a_setting_goes_to_the_methods_that_have_it(audit, tmp_path):
    audit(method=["pgd", "ti-dim"], set={"epsilon": 3, "ti-dim.epsilon": 5}, limit=1)
    arms = RunFolder(tmp_path / "run").manifest().arms[1:]
    assert [arm.settings["epsilon"] for arm in arms] == [3, 5]
    with pytest.raises(UsageError, match="did you mean epsilon"):
        audit(set={"epsilom": 3})


def test_it_writes_into_no_other_folder_nor_a_later_format(audit, tmp_path):
    with pytest.raises(UsageError, match="is no run"):
        audit("faces")
    (tmp_path / "later").mkdir()
    (tmp_path / "later/run.json").write_text('{"format": 2}')
    with pytest.raises(DiffAttackError, match="Upgrade"):
        audit("later")


def test_changed_code_is_never_served_stale(audit, attacked, tmp_path):
    def typed_at_a_prompt(levels):
        source = f"""
class Mine(Attack):
    name = "mine"
    def run(self, batch):
        return batch.sources.images + {levels} / 255
"""
        exec(source, names := {"Attack": diffattack.Attack, "__name__": "nowhere"})
        return names["Mine"]

    def victim(channel):
        return diffattack.recognizer_from(lambda batch: batch[:, channel, ::8, ::8])

    for levels in (5, 5, 9):
        audit(method=typed_at_a_prompt(levels), limit=1)
    assert len(attacked) == 2
    assert victim(0).digest == victim(0).digest != victim(2).digest


def test_a_gate_is_not_passed_by_a_method_that_tests_nothing(audit, tmp_path):
    (tmp_path / "idle").mkdir()
    method = {"images": tmp_path / "idle", "surrogates": ["birch"]}
    with pytest.raises(UsageError, match="named after a pair"):
        audit(method=method)
    for n in range(4):
        shutil.copy(tmp_path / f"faces/p0{n}/a.png", tmp_path / f"idle/pair{n}.png")
    summary = audit(method=method, fail_above=10)
    assert summary.exit_code == 1
    assert "are the sources, unaltered" in summary.problems[0]
    with pytest.raises(UsageError, match="this plan has none"):
        audit(method=method | {"surrogates": ["models/Ash.toml"]}, fail_above=10)


def test_a_run_inside_the_faces_is_refused(audit, tmp_path):
    with pytest.raises(UsageError, match="searched for photos"):
        audit("faces/run", pairs=None, faces=tmp_path / "faces")
