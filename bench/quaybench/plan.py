"""Turns the names that a user gives into the entries to run."""

from .model import Workload
from .peers import PEERS, Peer, Role
from .real import REAL
from .rounds import Entry, entries_for
from .sweeps import SWEEPS
from .workloads import CALLS, FIXED, HEADLINE, JOBS, POOL, TASKS

POINTS = tuple(workload for sweep in SWEEPS for workload in sweep.points.values())
SETS: dict[str, tuple[Workload, ...]] = {
    "headline": HEADLINE,
    "real": REAL,
    "jobs": JOBS,
    "pool": POOL,
    "tasks": TASKS,
    "fixed": FIXED,
    "sweeps": POINTS,
    "calls": CALLS,
    "all": (*FIXED, *POINTS, *CALLS),
}
NAMES = {
    **SETS,
    **{workload.name: (workload,) for workload in (*FIXED, *CALLS)},
    **{sweep.name: tuple(sweep.points.values()) for sweep in SWEEPS},
}


class UnknownName(Exception):
    def __init__(self, what: str, name: str, known: list[str]) -> None:
        super().__init__(f"unknown {what} {name!r}; the known ones are {', '.join(known)}")


def choose_workloads(names: list[str]) -> list[Workload]:
    known = NAMES | {point.name: (point,) for point in POINTS}
    for name in names:
        if name not in known:
            raise UnknownName("workload", name, list(NAMES))
    return [workload for workload in SETS["all"] if any(workload in known[name] for name in names)]


def choose_peers(names: list[str], adapters: list[Peer]) -> list[Peer]:
    """Quay, the adapters and the named peers; with no names, every peer."""
    known = [*PEERS.values(), *adapters]
    for name in names:
        if all(peer.name != name for peer in known):
            raise UnknownName("peer", name, [peer.name for peer in known])
    return [peer for peer in known if not names or peer.name in names or peer.role is Role.QUAY
            or peer in adapters]


def takes_part(peer: Peer, workload: Workload) -> bool:
    return peer.name in workload.peers if peer.name in PEERS else workload.takes_adapters


def plan(workloads: list[Workload], peers: list[Peer]) -> list[Entry]:
    return [entry for workload in workloads for peer in peers if takes_part(peer, workload)
            for entry in entries_for(workload, peer)]
