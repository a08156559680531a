"""Reads rows out of the runs: each peer's best, the rival, the ratio and the verdict."""

import os
import platform
import re
from dataclasses import asdict, dataclass, field
from enum import Enum
from pathlib import Path

from .model import CPU, CPUS, Bound, Limit, Row, Times, Workload
from .peers import Peer, Role
from .rounds import Entry


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    kernel = os.uname().release.split("-")[0]
    return f"{len(CPUS)} CPUs ({model[1] if model else platform.machine()}), Linux {kernel}"


class Outcome(Enum):
    MET = "met"
    FLOOR_HELD = "floor held"
    FLOOR_MISSED = "FLOOR MISSED"
    MISSED = "missed"  # the target, in a row with no floor that can be judged


def _bound_to_json(bound: Bound | None) -> dict[str, object] | None:
    return {"kind": type(bound).__name__.lower(), **asdict(bound)} if bound else None


@dataclass(frozen=True)
class Verdict:
    workload: Workload
    row: Row
    subject: Entry | None
    rival: Entry | None

    @property
    def value(self) -> float | None:
        return self.subject.median(self.row.metric) if self.subject else None

    @property
    def rival_value(self) -> float | None:
        return self.rival.median(self.row.metric) if self.rival else None

    @property
    def ratio(self) -> float | None:
        if self.value is None or not self.rival_value:
            return None
        return self.value / self.rival_value

    def _within(self, bound: Bound | None) -> bool | None:
        """None if there is no bound, or a figure is missing."""
        figure = self.value if isinstance(bound, Limit) else self.ratio
        if bound is None or figure is None:
            return None
        slack = bound.value * bound.tolerance if isinstance(bound, Times) else 0
        return self.row.metric.cost(figure) <= self.row.metric.cost(bound.value) + slack

    @property
    def outcome(self) -> Outcome | None:
        """None if the row has no bound that can be judged."""
        met, held = self._within(self.row.target), self._within(self.row.floor)
        # One bound may be a ratio and the other a limit, so a met target does not prove the floor.
        if held is False:
            return Outcome.FLOOR_MISSED
        if met:
            return Outcome.MET
        if held:
            return Outcome.FLOOR_HELD
        return None if met is None else Outcome.MISSED


@dataclass
class Results:
    workloads: list[Workload]
    entries: list[Entry]
    missing: list[Peer]
    rounds: int
    duration: float
    machine: str = field(default_factory=describe_machine)

    def ranking(self, workload: Workload, row: Row) -> list[Entry]:
        """Each peer at its best pool size, the best peer first."""
        metric = row.chosen_by or row.metric
        entries = [entry for entry in self.entries if entry.workload is workload and entry.counts]
        if row.max_rival_cpu is not None:
            entries = [entry for entry in entries
                       if entry.peer.name == row.subject or entry.median(CPU) <= row.max_rival_cpu]
        best: dict[str, Entry] = {}
        for entry in sorted(entries, key=lambda entry: metric.cost(entry.median(metric))):
            best.setdefault(entry.peer.name, entry)
        return list(best.values())

    def verdict(self, workload: Workload, row: Row) -> Verdict:
        def is_rival(peer: Peer) -> bool:
            return peer.role is Role.RIVAL if row.against is None else peer.name in row.against

        ranking = self.ranking(workload, row)
        subject = next((entry for entry in ranking if entry.peer.name == row.subject), None)
        rival = next((entry for entry in ranking if is_rival(entry.peer)), None)
        return Verdict(workload, row, subject, rival)

    def verdicts(self, workloads: tuple[Workload, ...]) -> list[Verdict]:
        """The rows of those of `workloads` that were run."""
        return [self.verdict(workload, row) for workload in workloads if workload in self.workloads
                for row in workload.rows]

    def failures(self) -> list[str]:
        return list(dict.fromkeys(f"{entry.peer.name} on {entry.workload.name}: {entry.failure}"
                                  for entry in self.entries if entry.failure))

    def to_json(self) -> dict[str, object]:
        return {
            "machine": self.machine,
            "rounds": self.rounds,
            "duration": self.duration,
            "missing": [peer.name for peer in self.missing],
            "rows": [{
                "workload": verdict.workload.name, "title": verdict.row.title,
                "unit": verdict.row.metric.unit, "quay": verdict.value,
                "rival": verdict.rival and verdict.rival.peer.name,
                "rival_value": verdict.rival_value, "ratio": verdict.ratio,
                "target": _bound_to_json(verdict.row.target), "floor": _bound_to_json(verdict.row.floor),
                "result": verdict.outcome and verdict.outcome.value,
            } for verdict in self.verdicts(tuple(self.workloads))],
            "entries": [{
                "workload": entry.workload.name, "peer": entry.peer.name, "threads": entry.size,
                "dropped": entry.dropped, "failure": entry.failure, "runs": entry.runs,
            } for entry in self.entries],
        }
