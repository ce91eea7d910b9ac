"""Medians, spreads, ratios and verdicts, and how each is written."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .model import HORAE, OURS, AtMost, Case, Row, TimesOwn, Workload
from .runner import Series

UNIT_STEPS = {"ns": ("ns", "us", "ms", "s"), "B": ("B", "kB", "MB", "GB"), "": ("",)}


def quantity(value: float, unit: str) -> str:
    """Three significant digits, in the largest unit that keeps the number at 1 or more."""
    name, *larger = UNIT_STEPS[unit]
    while larger and value >= 999.5:
        value /= 1000
        name = larger.pop(0)
    digits = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    return f"{digits} {name}".rstrip()


@dataclass(frozen=True)
class Figure:
    median: float
    low: float
    high: float

    @property
    def spread(self) -> str:
        """Half the range, as a share of the median."""
        if self.high == self.low or not self.median:
            return ""
        return f"±{(self.high - self.low) / 2 / self.median:.0%}"


@dataclass(frozen=True)
class Comparison:
    """One row across its contenders. `figures` has the best first."""

    row: Row
    figures: Mapping[str, Figure]
    failures: Mapping[str, str]
    complete: bool  # every peer that the ratio depends on has a figure

    @property
    def rival(self) -> str | None:
        """The peer that the ratio is taken to."""
        return next(iter(self.row.rivals(self.figures)), None)

    @property
    def ratio(self) -> float | None:
        return self.ratio_to(self.rival) if self.rival else None

    def ratio_to(self, peer: str) -> float | None:
        if self.row.subject not in self.figures or not self.figures[peer].median:
            return None
        return self.figures[self.row.subject].median / self.figures[peer].median

    @property
    def ratio_text(self) -> str:
        return "" if self.ratio is None else f"{self.ratio:.2f}"

    @property
    def target_text(self) -> str:
        target = self.row.target
        if isinstance(target, AtMost):
            return f"at most {quantity(target.limit, self.row.unit)}"
        return "" if target is None else f"at most {target.limit:.2f}"

    @property
    def verdict(self) -> str:
        target = self.row.target
        if self.row.subject in self.failures:
            return "failed"
        if target is None or self.row.subject not in self.figures:
            return ""
        if isinstance(target, AtMost):
            return "met" if self.figures[self.row.subject].median <= target.limit else "missed"
        if self.ratio is None:
            return "not compared"
        if self.ratio > target.limit:
            return "missed"
        return "met" if self.complete else "met against the peers that ran"

    def median_text(self, contender: str) -> str:
        return quantity(self.figures[contender].median, self.row.unit)


@dataclass(frozen=True)
class Result:
    workload: Workload
    comparisons: Sequence[Comparison]


def compare(row: Row, contenders: Sequence[str], measured: Sequence[Series]) -> Comparison:
    figures: dict[str, Figure] = {}
    failures: dict[str, str] = {}
    for series in measured:
        if series.failure:
            failures[series.contender] = series.failure
        else:
            values = series.values(row.metric)
            figures[series.contender] = Figure(statistics.median(values), min(values), max(values))
    ranked = dict(sorted(figures.items(), key=lambda item: item[1].median))
    return Comparison(row, ranked, failures, all(name in ranked for name in row.rivals(contenders)))


def with_baseline(comparison: Comparison, others: Sequence[Comparison]) -> Comparison:
    """If its target is a multiple of another row, adds that row's figure as the rival."""
    target = comparison.row.target
    for other in others:
        if isinstance(target, TimesOwn) and other.row == target.baseline and HORAE in other.figures:
            figures = {**comparison.figures, target.title: other.figures[HORAE]}
            return replace(comparison, figures=figures)
    return comparison


def measured_for(row: Row, case: Case, measured: Sequence[Series]) -> list[Series]:
    """The case's own series, and those of the peers that the row shares with another."""
    return [
        each
        for each in measured
        if each.case is case or (row.peers_of in each.case.rows and each.contender not in OURS)
    ]


def summarise(workload: Workload, measured: Sequence[Series]) -> Result:
    comparisons = [
        compare(row, (*case.contenders, *row.named_peers), measured_for(row, case, measured))
        for case in workload.cases
        for row in case.rows
        if any(series.case is case for series in measured)
    ]
    return Result(workload, [with_baseline(each, comparisons) for each in comparisons])
