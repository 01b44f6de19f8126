"""Every figure of a run, worked out once for the page, the tables and summary.json."""

from dataclasses import dataclass
from functools import cached_property

from diffattack.rates import fmr_name
from diffattack.report.evidence import Evidence
from diffattack.report.groups import Group, by_column, by_target
from diffattack.report.matchers import Matcher
from diffattack.report.methods import Method, methods
from diffattack.report.paper import Published, published
from diffattack.report.remedies import Remedy, remedies
from diffattack.report.results import Result, Transfer, mean_victims, results, transfers
from diffattack.run import CLEAN


@dataclass(frozen=True)
class Figures:
    pairs: int
    mirrored_pairs: int  # Those whose genuine score is against the source's mirror image.
    gallery_size: int
    fmr: str
    protocol: str
    victims: list[Matcher]
    mean_victims: list[str]
    methods: list[Method]
    results: list[Result]
    transfer: list[Transfer]
    defences: list[Remedy]
    groups: list[Group]
    targets: list[Group]
    paper: dict[str, Published]

    @classmethod
    def of(cls, evidence: Evidence) -> Figures:
        manifest = evidence.manifest
        return cls(
            pairs=evidence.count,
            mirrored_pairs=sum(pair.source_check is None for pair in manifest.pairs),
            gallery_size=len(manifest.gallery),
            fmr=fmr_name(manifest.fmr),
            protocol=manifest.protocol,
            victims=evidence.victims,
            mean_victims=[victim.name for victim in mean_victims(evidence)],
            methods=methods(evidence),
            results=results(evidence),
            transfer=transfers(evidence),
            defences=remedies(evidence),
            groups=by_column(evidence),
            targets=by_target(evidence),
            paper=published(manifest),
        )

    @cached_property
    def titles(self) -> dict[str, str]:
        """By method, with the clean photos first."""
        return {CLEAN: "Clean"} | {method.name: method.title for method in self.methods}

    @cached_property
    def result(self) -> dict[tuple[str, str | None], Result]:
        """By method and victim."""
        return {(result.method, result.victim): result for result in self.results}
