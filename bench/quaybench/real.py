"""Real work: what a pool with no tuning does with the jobs that programs have."""

from dataclasses import replace

from .model import (CPUS, ELAPSED, LEVEL, MEMORY, MS, P50_US, P99_US, US, Limit, Metric, Row, Sizing, Times,
                    Workload)
from .peers import ELASTIC, GENERAL, GROWING, native

ALL = ("quay", *native(GENERAL))
BLOCKING = ("quay", *native(ELASTIC))
STRANDS = 64

AT_ONCE = Metric("at_once", "jobs")
IN_TIME = Metric("in_time", "%", 0.01, higher_is_better=True)


def _tail(title: str) -> Row:
    return Row(title, P99_US, Times(0.8), Times(1.25))


def _feed(name: str, *rows: Row, **options: int) -> Workload:
    return Workload(name, "feed", ALL, rows, options, stretch=2)


def _feeds(label: str, per_second: int) -> tuple[Workload, ...]:
    title = f"feed of {label} a second"
    name = label.lower()
    on_strands = _tail(f"{title} on {STRANDS} strands, p99")
    without_strands = _tail("the same, against peers without strands")
    return (
        _feed(f"feed-{name}", _tail(f"{title}, p99"), Row("the same: p50", P50_US, Times(0.5), Times(1)),
              per_second=per_second),
        _feed(f"feed-bursts-{name}", _tail(f"{title} in bursts of 32, p99"), per_second=per_second, burst=32),
        _feed(f"feed-strands-{name}", replace(on_strands, against=("asio",)),
              replace(without_strands, against=tuple(peer for peer in native(GENERAL) if peer != "asio")),
              per_second=per_second, strands=STRANDS),
    )


def _time_and_memory(title: str, memory_floor: Times | None) -> tuple[Row, Row]:
    return (Row(title, ELAPSED, Times(1), Times(1.05)),
            Row("the same: memory", MEMORY, Times(1.1), memory_floor, chosen_by=ELAPSED))


def _compute(label: str, job_time: int, most_per_cpu: int = 2, stretch: float = 3) -> Workload:
    return Workload(f"compute-{label.replace(' ', '')}", "compute", ALL, (
        *_time_and_memory(f"computations of {label}", None),
        Row("the same: most at once", AT_ONCE, floor=Limit(most_per_cpu * len(CPUS)), chosen_by=ELAPSED),
    ), {"job_time": job_time}, Sizing.COMPUTING, stretch)


def _mixed(name: str, peers: tuple[str, ...], sizing: Sizing, *rows: Row) -> Workload:
    return Workload(name, "compute", peers, rows, {"job_time": 200 * US, "sleep": MS}, sizing, stretch=3)


def _compress(level: int, blocks_per_second: int, stretch: float) -> Workload:
    return Workload(f"compress-{level}", "compress", ALL,
                    _time_and_memory(f"compress files, zstd level {level}", Times(1.5)),
                    {"level": level, "blocks_per_second": blocks_per_second}, Sizing.COMPUTING, stretch)


def _server(load: int) -> Workload:
    return Workload(f"server-{load}", "server", BLOCKING, (
        Row(f"server at {load}% load: answered in time", IN_TIME, Limit(95), Limit(90)),
        Row("the same: health check, p99", Metric("health", "ms", MS), Limit(1), Limit(5), chosen_by=IN_TIME),
    ), {"load_percent": load}, Sizing.SEARCHED, stretch=4)


REAL = (
    _compress(3, blocks_per_second=2500, stretch=2),
    _compress(17, blocks_per_second=30, stretch=6),
    *_feeds("100k", 100_000),
    *_feeds("1M", 1_000_000),
    Workload("feed-sleepers", "feed", BLOCKING, (
        Row("feed of 300k a second, 1 in 2000 sleeps 1 ms, p99", P99_US, Limit(100), Times(0.1),
            against=GROWING),
        Row("the same, against a hand-sized pool", P99_US, against=("mutex",)),
    ), {"per_second": 300_000, "sleeper_every": 2000}, Sizing.SEARCHED, stretch=2),
    _compute("0.5 ms", 500 * US),
    _compute("2 ms", 2 * MS),
    _compute("20 ms", 20 * MS),
    _compute("100 ms", 100 * MS, most_per_cpu=4, stretch=8),
    _mixed("mixed", ("quay", "mutex", "moodycamel"), Sizing.SEARCHED,
           Row("compute 200 µs, then sleep 1 ms", ELAPSED, Times(1), Times(1.15)),
           Row("the same: memory", MEMORY, floor=Times(2), chosen_by=ELAPSED)),
    _mixed("mixed-elastic", BLOCKING, Sizing.BLOCKING,
           Row("compute and sleep, against pools of 8 to 200", ELAPSED, Times(0.5))),
    Workload("walk", "walk", ALL, (
        Row("walk and checksum a tree", Metric("walk", "ms", MS), Times(0.9), Times(1.05)),
    ), stretch=2),
    _server(60),
    _server(85),
    _server(130),
    Workload("hogs", "hogs", BLOCKING, (
        Row("short jobs among endless ones: the first", Metric("first", "ms", MS), Limit(50), Limit(100)),
        Row("the same: later ones, p99", P99_US, LEVEL, Limit(100 * MS / US)),
    ), sizing=Sizing.BLOCKING, stretch=3),
)
