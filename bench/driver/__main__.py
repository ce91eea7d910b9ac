"""The command line of the benchmark."""

import argparse
import re
import shlex
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from . import publish, tables
from .contenders import command
from .model import Workload
from .results import Result, summarise
from .runner import Progress, plan, run_interleaved
from .suites import DURABLE, IN_MEMORY, Suite

INDENT = " " * 6


def narrowed(workload: Workload, pattern: "re.Pattern[str]") -> Workload:
    """The workload, with only the cases that give a figure whose label matches, or a figure that a
    matching one is judged against."""
    rows = [row for case in workload.cases for row in case.rows if pattern.search(row.label)]
    rows += [row.depends_on for row in rows if row.depends_on]
    return replace(workload, cases=tuple(c for c in workload.cases if set(c.rows) & set(rows)))


def parse_arguments(suite: Suite, arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=suite.command, description=suite.description)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="workloads to run (default: all)")
    add("--list", action="store_true", help="describe the workloads and the contenders")
    add(
        "--only",
        action="append",
        default=[],
        choices=suite.contenders,
        metavar="CONTENDER",
        help="run only this contender; may be given more than once",
    )
    add("--rows", metavar="REGEX", help="run only what gives a figure whose name matches")
    add(
        "--repeat",
        type=int,
        metavar="N",
        help="run each exactly N times (default: up to 3, and once for a peer that is far behind)",
    )
    add("--commands", action="store_true", help="build, and print the commands instead of running")
    add("--publish", action="store_true", help="rewrite its figures in the README and docs/")
    add("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args(arguments)

    by_name = {workload.name: workload for workload in suite.workloads}
    for name in options.names:
        if name not in by_name:
            parser.error(f"no workload is named {name!r}; choose from {', '.join(by_name)}")
    chosen = [by_name[name] for name in dict.fromkeys(options.names or by_name)]
    if options.rows:
        try:
            chosen = [narrowed(workload, re.compile(options.rows)) for workload in chosen]
        except re.error as error:
            parser.error(f"--rows is not a regular expression: {error}")
    options.workloads = [workload for workload in chosen if plan(workload, options.only)]
    if not options.workloads:
        parser.error("the chosen contenders give none of the chosen figures")
    if options.repeat is not None and options.repeat < 1:
        parser.error("--repeat must be at least 1")
    if options.publish and (options.names or options.only or options.rows or options.commands):
        parser.error("--publish needs a full run, so that all the figures come from one")
    for page in publish.PAGES if options.publish else ():
        if not publish.has_markers(page, suite):
            parser.error(f"{page} lacks the lines {publish.begin(suite)} and {publish.END}")
    return options


def print_entry(name: str, title: str, text: str) -> None:
    print(f"  {name}: {title}")
    print(textwrap.fill(text, 100, initial_indent=INDENT, subsequent_indent=INDENT))


def print_list(suite: Suite) -> None:
    print("Workloads")
    for workload in suite.workloads:
        print_entry(workload.name, workload.title, workload.method)
    print("\nContenders")
    for name, contender in suite.contenders.items():
        print_entry(name, contender.title, contender.settings)


def print_commands(workloads: Sequence[Workload], only: Sequence[str]) -> None:
    for workload in workloads:
        for series in plan(workload, only):
            print(shlex.join(command(series.case, series.contender)))


def run(workloads: Sequence[Workload], only: Sequence[str], repeat: int | None) -> list[Result]:
    progress = Progress(sum(len(plan(each, only)) * (repeat or each.repeat) for each in workloads))
    results = []
    for workload in workloads:
        planned = plan(workload, only)
        run_interleaved(workload.name, planned, repeat or workload.repeat, not repeat, progress)
        results.append(summarise(workload, planned))
        shown = "\n\n".join(map(tables.as_text, tables.tables_for(results[-1])))
        print(f"\n{workload.name}: {workload.title}\n\n{shown}\n", flush=True)
    return results


def conclude(results: Sequence[Result]) -> int:
    """Prints the targets and the failures. Only a failure makes the exit status non-zero."""
    comparisons = [each for result in results for each in result.comparisons]
    judged = [each for each in comparisons if each.row.target and each.verdict]
    if judged and len(results) > 1:
        print(f"Targets\n\n{tables.as_text(tables.summary(judged))}\n")
    failures = dict.fromkeys(
        f"{result.workload.name}: {name} {failure}"
        for result in results
        for each in result.comparisons
        for name, failure in each.failures.items()
    )
    for failure in failures:
        print(failure)
    return 1 if failures else 0


def main() -> int:
    durable = sys.argv[1:2] == ["durable"]
    suite = DURABLE if durable else IN_MEMORY
    options = parse_arguments(suite, sys.argv[1 + durable :])
    if options.list:
        print_list(suite)
    elif options.check_arguments:
        pass
    elif options.commands:
        print_commands(options.workloads, options.only)
    else:
        results = run(options.workloads, options.only, options.repeat)
        if options.publish:
            publish.publish(suite, results)
        return conclude(results)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
