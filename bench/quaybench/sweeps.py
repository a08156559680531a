"""Sweeps: one workload at each value of one setting."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .model import (ARM, BYTES, CANCEL, CPU, CPUS, ELAPSED, MS, P50_US, P99_US, RATE, SUBMIT, US, Row,
                    Sizing, Workload)
from .peers import ELASTIC, Options

# The leaders of the fixed workloads, and Jetty.
FAST = ("quay", "moodycamel", "tbb", "rayon", "forkjoin", "jetty")
THROUGHPUT = (Row("throughput", RATE),)
IN_JOBS = Row("CPU time that goes to the jobs", replace(
    RATE, unit="%", derive=lambda rate, options: 100 * rate * options["job_time"] / US / options["cpus"]))
WAITS = (Row("submit to start, p50", P50_US), Row("submit to start, p99", P99_US),
         Row("workers' CPU", CPU, chosen_by=P50_US))


@dataclass(frozen=True)
class Sweep:
    name: str
    title: str
    axis: str
    points: dict[str, Workload]  # by their label on the axis

    @property
    def rows(self) -> tuple[Row, ...]:
        return next(iter(self.points.values())).rows


def _sweep(title: str, axis: str, base: Workload, points: dict[str, Options]) -> Sweep:
    return Sweep(base.name, title, axis, {
        label: replace(base, name=f"{base.name}:{label.replace(' ', '').replace('µ', 'u').lower()}",
                       options=base.options | options, cpus=options.get("cpus", base.cpus))
        for label, options in points.items()})


def _count(value: int) -> str:
    for suffix, size in (("M", 1_000_000), ("k", 1_000)):
        if value >= size:
            return f"{value // size}{suffix}"
    return str(value)


def _over(option: str, values: Iterable[int]) -> dict[str, Options]:
    return {_count(value): {option: value} for value in values}


def _flood(name: str, **options: int) -> Workload:
    return Workload(name, "flood", FAST, THROUGHPUT, options, stretch=0.6)


SWEEPS = (
    _sweep("Submitters", "threads that submit empty jobs", _flood("submitters"),
           _over("submitters", (1, 2, 4, 8, 16, 32, 64))),
    _sweep("Job length", "length of a job", replace(_flood("job-length"), rows=(*THROUGHPUT, IN_JOBS)), {
        "empty": {"job_time": 0}, "100 ns": {"job_time": 100}, "1 µs": {"job_time": US},
        "10 µs": {"job_time": 10 * US}, "100 µs": {"job_time": 100 * US}, "1 ms": {"job_time": MS}}),
    _sweep("Offered rate, open loop", "jobs offered a second",
           Workload("offered-rate", "paced", FAST, WAITS, stretch=0.6),
           _over("per_second", (10_000, 100_000, 1_000_000, 4_000_000))),
    _sweep("Jobs that block", "% of 20,000 jobs a second that sleep 20 ms",
           Workload("blocking-share", "paced", ("quay", *ELASTIC), WAITS, {"per_second": 20_000},
                    Sizing.BLOCKING),
           _over("sleepers_percent", (0, 1, 5, 20, 40))),
    _sweep("Backlog", "jobs queued behind blocked workers",
           Workload("backlog-size", "backlog", ("quay", "moodycamel", "asio"),
                    (Row("time of a submit", SUBMIT), Row("memory a job", BYTES)),
                    {"max_threads": 200, "max_queued": 1 << 24}),
           _over("jobs", (10_000, 100_000, 1_000_000, 10_000_000))),
    _sweep("Many threads", "most threads; ten sleeps of 5 ms for each",
           Workload("threads", "sleeps", ("quay", *ELASTIC), (Row("until all have slept", ELAPSED),),
                    sizing=Sizing.BLOCKING),
           {str(most): {"max_threads": most, "jobs": 10 * most} for most in (200, 500, 1000, 2000)}),
    _sweep("Timers", "timers pending",
           Workload("timer-count", "timers", ("quay", "asio"), (Row("schedule", ARM), Row("cancel", CANCEL)),
                    stretch=0.3, takes_adapters=False),
           _over("timers", (10_000, 100_000, 1_000_000))),
    _sweep("Pools in one process", "pools that 4 submitters flood in turn", _flood("pools", submitters=4),
           _over("pools", (1, 4, 16))),
    _sweep("Cores", "CPUs, flooded by 4 submitters", _flood("cores", submitters=4),
           _over("cpus", sorted({1 << power for power in range(len(CPUS).bit_length())} | {len(CPUS)}))),
)
