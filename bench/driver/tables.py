"""Results as tables, for the terminal and for Markdown."""

from collections.abc import Iterable, Sequence

from .contenders import title
from .model import HORAE, HORAE_TIMER
from .results import Comparison, Result

Table = list[list[str]]

KINDS = {HORAE: "a task", HORAE_TIMER: "a horae_timer"}


def cell(comparison: Comparison, contender: str) -> str:
    if contender in comparison.failures:
        return comparison.failures[contender]
    if contender not in comparison.figures:
        return ""
    return f"{comparison.median_text(contender)} {comparison.figures[contender].spread}".rstrip()


def without_empty_columns(table: Table) -> Table:
    used = [index for index in range(len(table[0])) if any(row[index] for row in table[1:])]
    return [[row[index] for index in used] for row in table]


def summary(comparisons: Iterable[Comparison]) -> Table:
    """horae beside the peer that it is judged against."""
    table = [["figure", "with", "horae", "against", "its figure", "ratio", "target", "verdict"]]
    for each in comparisons:
        subject = each.row.subject
        kind = KINDS[subject] if HORAE_TIMER in contenders_in([each]) else ""
        rival = [title(each.rival), cell(each, each.rival)] if each.rival else ["", ""]
        judgement = [each.ratio_text, each.target_text, each.verdict]
        table.append([each.row.label, kind, cell(each, subject), *rival, *judgement])
    return without_empty_columns(table)


def brief(comparisons: Sequence[Comparison]) -> Table:
    """For the README: horae's figure, or those of its two kinds of timer, and the rival's."""
    table = [["figure", "horae", "with a `horae_timer`", "against"]]
    for each in one_for_each_figure(comparisons):
        ours = [each.median_text(name) if name in each.figures else "" for name in KINDS]
        rival = f"{each.median_text(each.rival)}, {title(each.rival)}" if each.rival else ""
        table.append([each.row.label, *ours, rival])
    return without_empty_columns(table)


def contenders_in(comparisons: Iterable[Comparison]) -> list[str]:
    return list(dict.fromkeys(name for c in comparisons for name in (*c.figures, *c.failures)))


def one_for_each_figure(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Keeps one row for each figure. The rows for horae's two kinds of timer differ only in their
    targets."""
    by_label = {each.row.label: each for each in comparisons if not each.row.only_in_summary}
    return list(by_label.values())


def by_contender(comparisons: Iterable[Comparison]) -> Table:
    """A line for each contender, and a column for each figure."""
    columns = one_for_each_figure(comparisons)
    names = contenders_in(columns)
    table = [["contender", *(each.row.label for each in columns)]]
    return table + [[title(name), *(cell(each, name) for each in columns)] for name in names]


def details(result: Result) -> Table:
    """Every contender's figures, with the longer side down the page."""
    table = by_contender(result.comparisons)
    if len(table) > len(table[0]):
        return table
    table[0][0] = "figure"
    return [list(row) for row in zip(*table)]


def tables_for(result: Result) -> list[Table]:
    """The summary table. If it leaves a contender out, the table of details comes before it."""
    shown = summary(result.comparisons)
    if all(set(contenders_in([each])) <= {HORAE, each.rival} for each in result.comparisons):
        return [shown]
    judged = any(each.rival or each.row.target for each in result.comparisons)
    return [details(result), shown] if judged else [details(result)]


def as_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def as_markdown(table: Table) -> str:
    rows: Sequence[Sequence[str]] = [table[0], ["---"] * len(table[0]), *table[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
