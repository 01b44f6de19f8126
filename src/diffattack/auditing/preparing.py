"""Load and check all that a plan names, and write the run's manifest, before any long work."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from diffattack.attacks import Attack, attack_digest
from diffattack.auditing.conditions import Treatment, treatments
from diffattack.auditing.draw import draw
from diffattack.auditing.inventory import absolute, enrolled, hashes, pair_record
from diffattack.auditing.methods import Imported, resolve_methods
from diffattack.auditing.refusals import refuse_blind_gate, refuse_empty_arms, refuse_nesting
from diffattack.auditing.victims import Fold, folds, model_record, victim_calibration
from diffattack.compute import CPU_BATCH, Compute
from diffattack.errors import DiffAttackError
from diffattack.faces import Detector
from diffattack.files import refuse_overwrite
from diffattack.metrics.features import Features
from diffattack.metrics.frechet import load_features
from diffattack.pairs import Pair, read_pairs
from diffattack.panel import choose_detector
from diffattack.plan import Plan
from diffattack.progress import Progress, silent
from diffattack.recognizers import Recognizer, Surrogate
from diffattack.recognizers.surrogate import surrogate_digest
from diffattack.run import CLEAN, Arm, Manifest, RunFolder, digest
from diffattack.run.folder import slug

LIBRARIES = ("diffattack", "torch", "diffusers", "onnxruntime", "numpy", "pillow")


@dataclass(frozen=True)
class Audit:
    """A manifest, and the loaded things that it names."""

    run: RunFolder
    manifest: Manifest
    pairs: dict[str, Pair]
    detector: Detector
    models: dict[str, Recognizer]
    surrogates: dict[str, Surrogate]
    methods: dict[str, Attack | Imported]
    treatments: dict[str, Treatment]
    features: list[Features]
    compute: Compute


def prepare(
    plan: Plan, run: RunFolder, progress: Progress = silent, device: str | None = None
) -> Audit:
    """`device` is this process's own, where the plan names several."""
    methods, compute = resolve_methods(plan), Compute.choose(device or plan.device, plan.precision)
    pairs, others = read_pairs(plan.pairs, plan.limit) if plan.pairs else [], None
    refuse_nesting(run.root, (plan.faces, plan.gallery, *(pair.target for pair in pairs)))
    detector = choose_detector(plan.detector, plan.protocol)
    turns = folds(plan, detector)
    if plan.faces:
        drawn = draw(plan.faces, plan.draw == "paper", plan.limit, plan.seed, detector)
        pairs, others = drawn.pairs, drawn.others
    victims = [victim for fold in turns for victim in fold.victims]
    models = list(dict.fromkeys([*victims, *(s for fold in turns for s in fold.surrogates)]))
    used = {s for fold in turns for s in fold.surrogates}
    attacks = any(isinstance(method, Attack) for method in methods.values())
    surrogates = {m.name: Surrogate(m, compute.device, compute.dtype) for m in used if attacks}
    treated, (features, notes) = treatments(plan, compute), _features(plan, compute)
    records = [pair_record(pair) for pair in pairs]
    gallery = enrolled(records, plan.gallery)
    run.create()
    with run.preparing():
        calibrations = {
            v: victim_calibration(v, others, plan, detector, run, progress) for v in victims
        }
        arms = _arms(plan, methods, turns, pairs, compute, run.batch_sizes())
        checks = [path for pair in records for path in (pair.target_check, pair.source_check)]
        photos = hashes(
            [path for pair in records for path in (pair.source, *pair.targets)]
            + checks
            + [path for paths in gallery.values() for path in paths]
            + [path for arm in arms for path in arm.images.values()]
        )
        if missing := [path for path in checks if path and photos[path] is None]:
            notes.append(
                f"{len(missing)} second photos are missing or unreadable, among them {missing[0]}."
            )
        manifest = Manifest(
            plan=plan.model_dump(mode="json", fallback=_named),
            versions={"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
            fmr=plan.fmr,
            seed=plan.seed,
            protocol="whole-frame" if detector.name == "whole-frame" else "aligned",
            detector=detector.name,
            detector_digest=detector.digest,
            device=plan.device if device else str(compute.device),
            precision=str(compute.dtype).removeprefix("torch."),
            models=[
                model_record(m, calibrations.get(m, m.card.calibration), models) for m in models
            ],
            arms=arms,
            conditions=[treatment.condition for treatment in treated],
            frechet={network.label: network.digest for network in features},
            notes=notes,
            pairs=records,
            gallery=gallery,
            photos=photos,
        )
        outputs = (run.image(arm, pair) for arm in arms[1:] for pair in records)
        refuse_overwrite(outputs, map(Path, photos))
        refuse_empty_arms(manifest)
        if plan.fail_above is not None:
            refuse_blind_gate(manifest)
        run.write_manifest(manifest)
    return Audit(
        run,
        manifest,
        {pair.id: pair for pair in pairs},
        detector,
        {model.name: model for model in models},
        surrogates,
        methods,
        {treatment.condition.name: treatment for treatment in treated},
        features,
        compute,
    )


def _named(given: Any) -> str:
    """An object from the Python API, as the manifest shows it."""
    return str(getattr(given, "name", given))


def _features(plan: Plan, compute: Compute) -> tuple[list[Features], list[str]]:
    """The networks of the Frechet distances, or a note on why the default one is left out."""
    if plan.frechet is not None:
        weights = {"inception": plan.inception_weights, "dinov2": None}
        return [load_features(name, weights[name], compute.device) for name in plan.frechet], []
    try:
        return [load_features("dinov2", None, compute.device)], []
    except DiffAttackError as error:
        return [], [f"FD-DINOv2 was not measured. {error}"]


def _arms(
    plan: Plan,
    methods: dict[str, Attack | Imported],
    turns: list[Fold],
    pairs: list[Pair],
    compute: Compute,
    recorded: dict[str, int],
) -> list[Arm]:
    """The clean arm comes first. A batch size, once recorded, holds on every later machine."""
    victims = [victim.name for fold in turns for victim in fold.victims]
    unmade: dict[str, Any] = {"victims": victims, "batch_size": CPU_BATCH}
    arms = [
        Arm(method=CLEAN, kind="clean", folder="clean/none", key=CLEAN, surrogates=[], **unmade)
    ]
    for label, method in methods.items():
        if isinstance(method, Imported):
            images = {p.id: absolute(method.images[p.id]) for p in pairs if p.id in method.images}
            folder = f"{slug(label)}/imported"
            given: dict[str, Any] = {"surrogates": method.surrogates, "images": images}
            arms.append(
                Arm(method=label, kind="folder", folder=folder, key="folder", **given, **unmade)
            )
            continue
        made = (attack_digest(method), plan.seed, plan.precision, version("diffattack"))
        size = compute.batch_size(method.side(compute))
        for fold in turns:
            names = [surrogate.name for surrogate in fold.surrogates]
            folder = f"{slug(label)}/{slug('+'.join(names))}"
            key = digest(made, [surrogate_digest(model) for model in fold.surrogates])
            arms.append(
                Arm(
                    method=label,
                    kind="attack",
                    folder=folder,
                    key=key,
                    surrogates=names,
                    victims=[victim.name for victim in fold.victims],
                    batch_size=plan.batch_size or recorded.get(key, size),
                    implementation=method.name,
                    settings=method.model_dump(mode="json"),
                    adapted=method.adapted,
                    note=method.note,
                )
            )
    return arms
