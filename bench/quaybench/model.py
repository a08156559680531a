"""What a workload is: one kind of run, the peers that take part, and the rows that are read from it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from .peers import GROWING, Options, Peer

US = 1_000
MS = 1_000_000
CPUS = sorted(os.sched_getaffinity(0))
SEARCHED_SIZES = (4, 8, 12, 16, 32, 64, 200)


@dataclass(frozen=True)
class Metric:
    key: str  # in a driver's answer
    unit: str
    scale: float = 1  # of the driver's units to one `unit`
    higher_is_better: bool = False
    derive: Callable[[float, Options], float] | None = None  # from the driver's value and the run's options

    def cost(self, value: float) -> float:
        """Orders values from best to worst."""
        return -value if self.higher_is_better else value


@dataclass(frozen=True)
class Times:
    """A bound on the ratio to the rival."""

    value: float
    tolerance: float = 0  # as a share of `value`


@dataclass(frozen=True)
class Limit:
    """A bound in the metric's unit."""

    value: float


Bound = Times | Limit
LEVEL = Times(1, tolerance=0.03)


@dataclass(frozen=True)
class Row:
    """One of Quay's figures, beside the best of its rivals."""

    title: str
    metric: Metric
    target: Bound | None = None  # what Quay aims for
    floor: Bound | None = None  # what it must not fall behind
    subject: str = "quay"
    against: tuple[str, ...] | None = None  # by default, every rival of the workload
    chosen_by: Metric | None = None  # picks the rival and its pool size; by default, `metric`
    max_rival_cpu: float | None = None  # in cores; leaves out rivals that use more


class Sizing(Enum):
    BUSY = "busy"  # rivals get fixed pools of 1 thread, of one a CPU, and of one fewer
    COMPUTING = "computing"  # rivals get one thread a CPU
    BLOCKING = "blocking"  # rivals get 8 to 200 threads
    SEARCHED = "searched"  # the same for rivals that grow, and each of SEARCHED_SIZES for the others
    GIVEN = "given"  # rivals get the size that the options give Quay


@dataclass(frozen=True)
class Workload:
    name: str
    kind: str  # the driver's name for it
    peers: tuple[str, ...]
    rows: tuple[Row, ...]
    options: Options = field(default_factory=dict)
    sizing: Sizing = Sizing.BUSY
    stretch: float = 1  # of the duration, where a figure needs more samples
    cpus: int = len(CPUS)
    takes_adapters: bool = True

    def sizes(self, rival: Peer) -> list[tuple[int, int]]:
        """The least and the most threads of each pool that a rival tries."""
        most = self.options.get("max_threads", 200)
        if self.sizing is Sizing.BLOCKING or (self.sizing is Sizing.SEARCHED and rival.name in GROWING):
            return [(8, most)]
        fixed = {
            Sizing.BUSY: {1, max(1, self.cpus - 1), self.cpus},
            Sizing.COMPUTING: {self.cpus},
            Sizing.SEARCHED: set(SEARCHED_SIZES),
            Sizing.GIVEN: {most},
        }
        return [(threads, threads) for threads in sorted(fixed[self.sizing])]


RATE = Metric("rate", "M jobs/s", higher_is_better=True)
THREADS = Metric("threads", "threads")
CPU = Metric("cpu", "cores")
P50_NS = Metric("p50", "ns")
P50_US = Metric("p50", "µs", US)
P99_US = Metric("p99", "µs", US)
SUBMIT = Metric("submit", "ns")
CALL = Metric("call", "ns")
ARM = Metric("arm", "ns")
CANCEL = Metric("cancel", "ns")
ELAPSED = Metric("elapsed", "ms", MS)
BYTES = Metric("bytes", "bytes")
MEMORY = Metric("memory", "MB", 1_000_000)
