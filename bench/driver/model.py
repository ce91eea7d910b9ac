"""What the benchmark is made of: workloads, their cases, and the figures read from each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

HORAE = "horae"
HORAE_TIMER = "horae-timer"
OURS = (HORAE, HORAE_TIMER)
LOOPS = ("libuv", "libev")  # only their own thread may call them, so no target is set against them
BARE_SQL = "bare-sql"  # what horae's table costs by itself; no target is set against it either


@dataclass(frozen=True)
class ShareOfPeer:
    """horae's figure is at most this share of the best peer's, or of the best named one's."""

    limit: float
    among: tuple[str, ...] = ()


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


class Place(IntEnum):
    """The most prominent page that a figure is published on."""

    APPENDIX = 0
    HEADLINES = 1
    README = 2


@dataclass(frozen=True)
class Row:
    """One figure that a case prints. Lower is always better."""

    label: str
    metric: str
    unit: str
    target: ShareOfPeer | AtMost | TimesOwn | None = None
    subject: str = HORAE  # whom the target is for
    only_in_summary: bool = False
    peers_of: "Row | None" = None  # another row of the workload, whose peers' figures it shares
    place: Place = Place.APPENDIX

    @property
    def named_peers(self) -> tuple[str, ...]:
        return self.target.among if isinstance(self.target, ShareOfPeer) else ()

    @property
    def depends_on(self) -> "Row | None":
        return self.target.baseline if isinstance(self.target, TimesOwn) else self.peers_of

    def rivals(self, contenders: Iterable[str]) -> list[str]:
        """The contenders that horae's figure may be compared with in a ratio."""
        peers = [name for name in contenders if name not in (*OURS, *LOOPS, BARE_SQL)]
        return [name for name in peers if name in (self.named_peers or peers)]


@dataclass(frozen=True, eq=False)
class Case:
    """One process per contender and repetition."""

    program: str
    params: Mapping[str, int | str]
    contenders: tuple[str, ...]
    rows: tuple[Row, ...]
    pinned: bool = False
    durable: bool = False  # its program is one of bench/durable/trial.py's trials
    own_params: Mapping[str, Mapping[str, int | str]] = field(default_factory=dict)  # by contender
    repeats_itself: bool = False  # one process does all the `rounds`, and sets up only once
    binary: str = ""  # horae's, if it is not the usual one


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    cases: tuple[Case, ...]
    method: str  # for --list, and the page of every figure
    repeat: int = 3  # 1 if the noise between runs cannot change a verdict
