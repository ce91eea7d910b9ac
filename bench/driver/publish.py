"""Writes a run's figures between the markers of the README and the two pages, and draws a chart."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from . import chart
from .contenders import title
from .model import OURS, Place
from .results import Comparison, Result
from .suites import Suite
from .tables import as_markdown, brief, one_for_each_figure, summary, tables_for

ROOT = Path(__file__).resolve().parents[2]
README, HEADLINES, APPENDIX = PAGES = (
    ROOT / "README.md",
    ROOT / "docs/benchmarks.md",
    ROOT / "docs/benchmark-figures.md",
)
CHART = HEADLINES.with_suffix(".svg")
END = "<!-- end figures -->"


def begin(suite: Suite) -> str:
    return f"<!-- begin figures: written by {suite.command} --publish -->"


def has_markers(page: Path, suite: Suite) -> bool:
    return page.is_file() and END in page.read_text(encoding="utf-8").partition(begin(suite))[2]


def comparisons(results: Sequence[Result], place: Place = Place.APPENDIX) -> list[Comparison]:
    return [each for result in results for each in result.comparisons if each.row.place >= place]


def peer_wins(suite: Suite, results: Sequence[Result]) -> str:
    """Lists each figure in which some peer, event loops included, beats horae. Where horae has two
    kinds of timer, the better one counts."""
    wins = []
    for each in one_for_each_figure(comparisons(results)):
        ranked = [name for name in each.figures if name in suite.contenders]
        ours = next((name for name in ranked if name in OURS), None)
        ahead = ranked[: ranked.index(ours)] if ours else []
        if ours and ahead:
            peers = ", ".join(f"{title(name)} {each.median_text(name)}" for name in ahead)
            wins.append(f"- {each.row.label}. {peers}; {title(ours)} {each.median_text(ours)}.")
    return "\n".join(wins) or "Nowhere in this run."


def headlines(results: Sequence[Result]) -> Iterator[str]:
    yield as_markdown(summary(comparisons(results, Place.HEADLINES)))
    judged = [each for each in comparisons(results) if each.row.target]
    met = sum(each.verdict == "met" for each in judged)
    yield f"This run met {met} of its {len(judged)} [targets]({APPENDIX.name})."


def every_figure(suite: Suite, results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        workload = result.workload
        yield f"### {workload.title}"
        yield f"`{suite.command} {workload.name}`. {workload.method}"
        yield from map(as_markdown, tables_for(result))
    yield "### Where a peer or a floor is ahead"
    yield peer_wins(suite, results)
    yield "### Contenders"
    settings = ([each.title, each.settings] for each in suite.contenders.values())
    yield as_markdown([["contender", "settings"], *settings])
    yield "### Hardware and versions"
    yield as_markdown(suite.describe_machine())


def rewrite(page: Path, suite: Suite, blocks: Iterable[str]) -> None:
    figures = "\n\n".join([begin(suite), *blocks, END])
    before, _, rest = page.read_text(encoding="utf-8").partition(begin(suite))
    page.write_text(before + figures + rest.partition(END)[2], encoding="utf-8")


def publish(suite: Suite, results: Sequence[Result]) -> None:
    foremost = comparisons(results, Place.README)
    rewrite(README, suite, [as_markdown(brief(foremost))])
    rewrite(HEADLINES, suite, headlines(results))
    rewrite(APPENDIX, suite, every_figure(suite, results))
    if suite.has_chart:
        CHART.write_text(chart.draw(one_for_each_figure(foremost)), encoding="utf-8")
