"""What a workload is: one kind of run, the peers that take part, and the rows that are read from it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from .peers import Options

US = 1_000
MS = 1_000_000
CPUS = sorted(os.sched_getaffinity(0))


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
class Row:
    """One of Quay's figures, beside the best of its rivals."""

    title: str
    metric: Metric
    times: float | None = None  # the target, as a ratio to the rival
    limit: float | None = None  # the target, in the metric's unit
    subject: str = "quay"
    against: tuple[str, ...] | None = None  # by default, every rival of the workload
    chosen_by: Metric | None = None  # picks the rival and its pool size; by default, `metric`
    max_rival_cpu: float | None = None  # in cores; leaves out rivals that use more


class Sizing(Enum):
    BUSY = "busy"  # rivals get fixed pools of 1 thread, of one a CPU, and of one fewer
    BLOCKING = "blocking"  # rivals get 8 to 200 threads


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

    def sizes(self) -> list[tuple[int, int]]:
        """The least and the most threads of each pool that a rival tries."""
        if self.sizing is Sizing.BLOCKING:
            return [(8, self.options.get("max_threads", 200))]
        return [(threads, threads) for threads in sorted({1, max(1, self.cpus - 1), self.cpus})]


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
