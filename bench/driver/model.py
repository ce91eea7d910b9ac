"""What the benchmark is made of: workloads, their cases, and the figures read from each."""

from collections.abc import Mapping
from dataclasses import dataclass, field

HORAE = "horae"
HORAE_TIMER = "horae-timer"
OURS = (HORAE, HORAE_TIMER)
LOOPS = ("libuv", "libev")  # only their own thread may call them, so no target is set against them


@dataclass(frozen=True)
class ShareOfPeer:
    """horae's figure is at most this share of the best peer's, or of the named peer's."""

    limit: float
    peer: str | None = None


@dataclass(frozen=True)
class AtMost:
    """horae's figure is at most this, in the row's unit."""

    limit: float


@dataclass(frozen=True)
class TimesOwn:
    """horae's figure is at most this many times its own in another row of the workload."""

    limit: float
    baseline: "Row"
    title: str  # stands where a peer's name would


@dataclass(frozen=True)
class Row:
    """One figure that a case prints. Lower is always better."""

    label: str
    metric: str
    unit: str
    target: ShareOfPeer | AtMost | TimesOwn | None = None
    subject: str = HORAE  # whom the target is for
    only_in_summary: bool = False

    @property
    def named_peer(self) -> str | None:
        return self.target.peer if isinstance(self.target, ShareOfPeer) else None


@dataclass(frozen=True, eq=False)
class Case:
    """One process per contender and repetition."""

    program: str
    params: Mapping[str, int | str]
    contenders: tuple[str, ...]
    rows: tuple[Row, ...]
    pinned: bool = False
    durable: bool = False  # its program is one of bench/durable/trial.py's trials
    own_params: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by contender


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    cases: tuple[Case, ...]
    headline: bool = False
    note: str = ""  # shown with its tables
