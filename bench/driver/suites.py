"""The two benchmarks: of work in memory, and of durable jobs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from . import durable_workloads, machine, workloads
from .contenders import CONTENDERS, DURABLE_CONTENDERS, Contender
from .model import Workload
from .tables import Table


@dataclass(frozen=True)
class Suite:
    command: str
    description: str
    workloads: Sequence[Workload]
    contenders: Mapping[str, Contender]
    describe_machine: Callable[[], Table]
    has_chart: bool = False


IN_MEMORY = Suite(
    "./dev bench",
    "Runs horae and its peers through the same workloads."
    " For durable jobs, see ./dev bench durable --help.",
    workloads.WORKLOADS,
    CONTENDERS,
    machine.describe,
    has_chart=True,
)

DURABLE = Suite(
    "./dev bench durable",
    "Runs horae and other job queues on PostgreSQL and SQLite."
    " The databases go in TMPDIR, or else /var/tmp, which should be on a disk.",
    durable_workloads.WORKLOADS,
    DURABLE_CONTENDERS,
    machine.describe_durable,
)
