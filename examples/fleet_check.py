"""Checks that a replica was killed with work in hand, that jobs failed, and that all still held."""

from checking import run_all, running


def check_everything_holds() -> None:
    with running() as program:
        victim = int(program.expect(r"After [\d.]+ s, replica (\d) is killed with SIGKILL\.")[1])
        failures = 0
        for replica in (1, 2, 3):
            row = program.expect(rf" +{replica} +\d+ +(\d+) +(\d+)")
            failed, cut_short = map(int, row.groups())
            assert (cut_short > 0) == (replica == victim)
            failures += failed
        assert failures > 0
        program.finish()
        assert len(program.matching("held .*")) == 12 and not program.matching("BROKE .*")


run_all(check_everything_holds)
