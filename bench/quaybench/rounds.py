"""Interleaved rounds: every entry runs once before any runs again, so that drift reaches all alike."""

import statistics
import sys
from dataclasses import dataclass, field

from .drivers import Drivers, Metrics, RunFailed
from .model import MS, Metric, Workload
from .peers import Options, Peer, Role

# A rival's pool size is dropped once another has beaten it by this factor, on every row, in each of the
# first rounds.
CLEAR_LEAD = 1.5
ROUNDS_BEFORE_DROPPING = 2


@dataclass
class Entry:
    """One peer at one pool size on one workload."""

    workload: Workload
    peer: Peer
    size: tuple[int, int] | None = None
    runs: list[Metrics] = field(default_factory=list)
    dropped: bool = False
    failure: str | None = None

    def options(self, duration: float) -> Options:
        size = {"min_threads": self.size[0], "max_threads": self.size[1]} if self.size else {}
        time = round(duration * self.workload.stretch * 1000 * MS)
        return self.workload.options | self.peer.options | size | {"time": time, "cpus": self.workload.cpus}

    def values(self, metric: Metric) -> list[float]:
        values = [run[metric.key] / metric.scale for run in self.runs]
        return [metric.derive(value, self.options(0)) for value in values] if metric.derive else values

    def median(self, metric: Metric) -> float:
        return statistics.median(self.values(metric))

    @property
    def counts(self) -> bool:
        return not self.dropped and self.failure is None


def entries_for(workload: Workload, peer: Peer) -> list[Entry]:
    if peer.role is Role.RIVAL:
        return [Entry(workload, peer, size) for size in workload.sizes(peer)]
    return [Entry(workload, peer)]


def _clearly_beats(winner: Entry, loser: Entry) -> bool:
    for row in winner.workload.rows:
        # Such a row may pass over the faster size for its CPU.
        if row.max_rival_cpu is not None:
            return False
        metric = row.chosen_by or row.metric
        for won, lost in zip(winner.values(metric), loser.values(metric)):
            high, low = (won, lost) if metric.higher_is_better else (lost, won)
            if high <= CLEAR_LEAD * low:
                return False
    return True


def _siblings(entry: Entry, entries: list[Entry]) -> list[Entry]:
    return [other for other in entries if other.workload is entry.workload and other.peer is entry.peer]


def _drop_beaten_sizes(entries: list[Entry]) -> None:
    for entry in entries:
        if entry.counts:
            entry.dropped = any(other is not entry and other.counts and _clearly_beats(other, entry)
                                for other in _siblings(entry, entries))


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def run_rounds(entries: list[Entry], drivers: Drivers, rounds: int, duration: float) -> None:
    for done in range(rounds):
        if done == ROUNDS_BEFORE_DROPPING:
            _drop_beaten_sizes(entries)
        heading = f"round {done + 1} of {rounds}"
        if not sys.stderr.isatty():
            print(heading, file=sys.stderr, flush=True)
        # Every other round goes backwards, so that nobody always follows the same neighbour.
        for turn, entry in enumerate(entries[::-1] if done % 2 else entries):
            if not entry.counts:
                continue
            percent = 100 * (done * len(entries) + turn) // (rounds * len(entries))
            _show_progress(f"{percent:3}%  {heading}: {entry.workload.name}, {entry.peer.label}")
            try:
                entry.runs.append(drivers.run(entry.peer, entry.workload, entry.options(duration)))
            except RunFailed as failure:
                for sibling in _siblings(entry, entries):
                    sibling.failure = str(failure)
    _show_progress("")
