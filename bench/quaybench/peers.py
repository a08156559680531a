"""The executors that can be run."""

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

Options = dict[str, int]


class Role(Enum):
    QUAY = "quay"  # sizes itself
    RIVAL = "rival"  # runs at each pool size, and is judged at its best
    FLOOR = "floor"  # shows what the hardware allows


@dataclass(frozen=True)
class Peer:
    name: str
    label: str
    driver: Path  # relative to quay-bench
    options: Options = field(default_factory=dict)
    role: Role = Role.RIVAL
    on_jvm: bool = False
    optional: bool = False  # results may be published without it
    environment: dict[str, str] = field(default_factory=dict)


def _quay(name: str, label: str, **options: int) -> Peer:
    return Peer(name, label, Path("driver-quay"), options, Role.QUAY)


def _native(name: str, label: str, driver: str = "", **options: int) -> Peer:
    return Peer(name, label, Path(f"driver-{driver or name}"), options)


def _openmp(name: str, label: str, **options: int) -> Peer:
    # Unbound, two of its threads may share a CPU, and then each spins through the other's turn.
    return Peer(name, label, Path("driver-openmp"), options, optional=True,
                environment={"OMP_PROC_BIND": "true"})


def _jvm(name: str, label: str) -> Peer:
    return Peer(name, label, Path(f"peers/jvm/driver-{name}"), on_jvm=True)


PEERS = {peer.name: peer for peer in (
    _quay("quay", "Quay"),
    _quay("quay-spin", "Quay, spinning", spin=1),
    _quay("quay-polled", "Quay, polled", polls_per_second=1000),
    _quay("quay-recording", "Quay, recording", record_latency=1),
    _quay("quay-twice", "Quay, two pools", pools=2),
    Peer("quay-static", "Quay, static", Path("driver-quay-static"), role=Role.QUAY),
    Peer("bare-line", "bare cache line", Path("driver-bare-line"), role=Role.FLOOR),
    _native("moodycamel", "moodycamel"),
    _native("tbb", "oneTBB"),
    _native("asio", "Asio"),
    _native("glib", "GLib"),
    _native("libuv", "libuv"),
    _native("rayon", "rayon", "rust", rayon=1),
    _native("tokio", "tokio", "rust"),
    _native("tokio-blocking", "tokio blocking", "rust", blocking=1),
    _jvm("jetty", "Jetty"),
    _jvm("forkjoin", "ForkJoinPool"),
    _jvm("jboss", "JBoss EQE"),
    _native("mutex", "mutex pool", "example"),
    _native("tbb-static", "oneTBB, static", "tbb", static=1),
    _openmp("openmp", "OpenMP"),
    _openmp("openmp-cyclic", "OpenMP, cyclic", cyclic=1),
    _openmp("openmp-dynamic", "OpenMP, dynamic", dynamic=1),
    _openmp("openmp-guided", "OpenMP, guided", guided=1),
    Peer("taskflow", "Taskflow", Path("driver-taskflow"), optional=True),
)}

GENERAL = ("moodycamel", "tbb", "asio", "glib", "rayon", "tokio", "jetty", "forkjoin", "jboss", "mutex")
GROWING = ("glib", "tokio-blocking", "jetty", "jboss")
# For blocking work. The mutex pool cannot grow, so it starts with the most threads that the others may have.
ELASTIC = (*GROWING, "mutex")
FORKING = ("tbb", "rayon", "openmp", "taskflow")
# Skewed loops leave out the schedules that begin with a thread's whole share, which is then most of the work.
EVEN_LOOPS = ("tbb", "tbb-static", "openmp", "openmp-dynamic", "openmp-guided")
SKEWED_LOOPS = ("tbb", "openmp-cyclic", "openmp-dynamic")


def native(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if not PEERS[name].on_jvm)


def adapter(driver: Path) -> Peer:
    """A user's own executor, named after its driver."""
    name = driver.name.removeprefix("driver-").lower()
    return Peer(name, name, driver.resolve())
