"""Checks the timeline's structure, and that nothing on it is early. Lateness is not checked, since
it depends on the machine's load."""

import re
from typing import NamedTuple

from checking import run_all, running

ONE_SHOT, FIXED_RATE, FIXED_DELAY = range(3)
RUN_MS, PERIOD_MS, COLUMN_WIDTH = 200, 500, 16


class Event(NamedTuple):
    ms: int
    column: int
    text: str


def parse(line: str) -> Event:
    match = re.fullmatch(r" *(\d+) ms  ( *)(\S.*)", line)
    assert match, line
    return Event(int(match[1]), len(match[2]) // COLUMN_WIDTH, match[3])


def check_timeline() -> None:
    with running() as program:
        program.finish()
        assert program.lines[2].split() == "one-shot fixed rate fixed delay".split()
        events = [parse(line) for line in program.lines[3:]]
        place = events.index

        cancel, shutdown, terminated = (e for e in events if e.text.startswith("--"))
        assert cancel.text == "-- cancel the fixed rate --" and cancel.ms >= 2400
        assert shutdown.text == "-- shut down --" and shutdown.ms >= cancel.ms + 800
        assert terminated.text == "-- terminated --" and terminated is events[-1]

        once, rate, delay = columns = [
            [e for e in events if e.column == column and not e.text.startswith("--")]
            for column in (ONE_SHOT, FIXED_RATE, FIXED_DELAY)
        ]
        # Runs never overlap. Only the cancel cuts one short; a shutdown lets it end.
        shapes = (r"start end \(done\)", r"(start end )*(start )?\(cancelled\)",
                  r"(start end )*\(cancelled\)")
        for column, shape in zip(columns, shapes):
            assert re.fullmatch(shape, " ".join(e.text for e in column)), column
            for start, end in zip(column, column[1:]):
                assert end.text != "end" or end.ms >= start.ms + RUN_MS, end

        assert once[0].ms >= 1100
        for tick, start in enumerate(e for e in rate if e.text == "start"):
            assert start.ms >= tick * PERIOD_MS, start
        for end, start in zip(delay[1:], delay[2:]):
            assert start.text != "start" or start.ms >= end.ms + PERIOD_MS, start
        assert place(cancel) < place(rate[-1]) < place(shutdown) < place(delay[-1])

        # Tasks start in deadline order, and both series were due before the one-shot.
        if place(once[-1]) < place(cancel):
            assert rate[0].text == delay[0].text == "start"


run_all(check_timeline)
