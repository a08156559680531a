"""The fixed workloads, with their targets and floors."""

from dataclasses import replace

from .model import (ARM, BYTES, CALL, CANCEL, CPU, ELAPSED, LEVEL, MS, P50_NS, P50_US, P99_US, RATE, SUBMIT,
                    THREADS, US, Bound, Limit, Metric, Row, Sizing, Times, Workload)
from .peers import ELASTIC, EVEN_LOOPS, FORKING, GENERAL, GROWING, SKEWED_LOOPS
from .real import REAL

ALL = ("quay", *GENERAL)
# A rival that uses more between jobs is spinning, and is compared with a spinning Quay.
SLEEPING_CPU = 0.5
# How far a row that has no aim of its own may fall behind its record.
ALLOWED_SLIP = 0.1
JOBS_A_SECOND = replace(RATE, unit="jobs/s", scale=1e-6)
LOOPS = Metric("loops", "loops/s", higher_is_better=True)


def _kept(title: str, metric: Metric, record: Bound, against: tuple[str, ...] | None = None,
          subject: str = "quay", chosen_by: Metric | None = None) -> Row:
    """A row whose target is to better `record`, which Quay 0.1.0 set on two cores."""
    worst = record.value * (1 - ALLOWED_SLIP if metric.higher_is_better else 1 + ALLOWED_SLIP)
    floor = replace(record, value=float(f"{worst:.3g}"))
    return Row(title, metric, record, floor, subject, against, chosen_by)


def _flood(name: str, title: str, target: Bound = Times(4), floor: Bound = Times(2.5),
           **options: int) -> Workload:
    return Workload(name, "flood", ALL, (
        Row(title, RATE, target, floor),
        _kept("the same: threads in the pool", THREADS, Limit(9), chosen_by=RATE),
    ), options)


def _low_rate(title: str, max_rival_cpu: float | None = None) -> tuple[Row, ...]:
    return tuple(replace(row, chosen_by=P50_US, max_rival_cpu=max_rival_cpu) for row in (
        Row(f"{title}: p50", P50_US, LEVEL, Times(1.1)),
        Row("the same: p99", P99_US, LEVEL, Times(1.25)),
        Row("the same: workers' CPU", CPU, LEVEL, Times(1.25)),
    ))


def _quay_only(name: str, kind: str, *rows: Row, stretch: float = 1, **options: int) -> Workload:
    return Workload(name, kind, ("quay",), rows, options, stretch=stretch, takes_adapters=False)


def _versus(rival: str, name: str, kind: str, *rows: Row, **options: int) -> Workload:
    return Workload(name, kind, ("quay", rival), rows, options, takes_adapters=False)


def _forking(name: str, kind: str, title: str, floor: Bound = Times(2), **options: int) -> Workload:
    return Workload(name, kind, ("quay", *FORKING), (Row(title, RATE, Times(3), floor),), options,
                    takes_adapters=False)


def _loop(label: str, work: int, items: int, skewed: bool, rested: bool) -> Workload:
    name = f"loop-{label.replace(' ', '').replace('µ', 'u')}{'-skewed' * skewed}{'-rested' * rested}"
    title = f"a parallel loop of {label}, {'skewed' if skewed else 'even'}{', after a rest' * rested}"
    return Workload(name, "loop", ("quay", *(SKEWED_LOOPS if skewed else EVEN_LOOPS)),
                    (Row(title, LOOPS, Times(1.1), Times(0.95)),),
                    {"work": work, "items": items, "skewed": int(skewed), "rest": 10 * MS * rested},
                    # Only the shortest may be done sooner by fewer threads.
                    Sizing.BUSY if work < MS else Sizing.COMPUTING,
                    stretch=1.5 if rested or work > MS else 0.7, takes_adapters=False)


def _loops(label: str, work: int, items: int, rests: tuple[bool, ...] = (False, True)) -> list[Workload]:
    return [_loop(label, work, items, skewed, rested) for rested in rests for skewed in (False, True)]


def _ticks(load: str, title: str, **options: int) -> Workload:
    """The target is 100 µs, and the job that the timer may have to wait for."""
    row = Row(f"a 1 ms timer beside {title}, p99", P99_US, Limit(100 + options.get("job_time", 0) / US))
    return _quay_only(f"ticks-{load}", f"ticks_{load}", row, stretch=5, **options)


def _strands(count: int, record: float) -> Workload:
    return _versus("asio", f"strands-{count}", "strands",
                   _kept(f"tasks in turn on {count:,} strand{'s' * (count > 1)}", RATE, Times(record)),
                   strands=count, jobs=30_000)


def _calls(load: str, threads: int, items: int) -> Workload:
    return Workload(f"calls-{load}", "calls", ("quay", "quay-static"), (),
                    {"threads": threads, "items": items}, stretch=0.05, takes_adapters=False)


def _overhead(name: str, title: str, subject: str, record: float) -> Workload:
    row = _kept(title, RATE, Times(record), ("quay",), subject)
    return Workload(name, "flood", ("quay", subject), (row,), stretch=3, takes_adapters=False)


JOBS = (
    _flood("flood-1", "flood of empty jobs, 1 submitter", submitters=1),
    _flood("flood-4", "flood of empty jobs, 4 submitters", submitters=4),
    _flood("flood-32", "flood of empty jobs, 32 submitters", submitters=32),
    Workload("chains", "chains", ALL,
             (Row("64 chains of jobs that submit their successor", RATE, Times(2), Times(1.2)),)),
    _flood("flood-1us", "flood of 1 µs jobs", Times(1.1), LEVEL, job_time=US),
    Workload("round-trip", "round_trip", (*ALL, "bare-line"), (
        _kept("round trip to a hot worker, p50", P50_NS, Times(0.74)),
        _kept("the same, against the hardware", P50_NS, Times(1.43), ("bare-line",)),
    ), stretch=0.5),
    Workload("paced-100k", "paced", ALL, (
        _kept("100,000 a second: submit to start, p50", P50_NS, Times(0.29)),
        _kept("the same: time inside submit, p50", SUBMIT, Times(0.54)),
        _kept("the same: workers' CPU", CPU, Times(1), chosen_by=P50_NS),
    ), {"per_second": 100_000}, stretch=0.5),
    Workload("paced-10k", "paced", (*ALL, "quay-spin"), (
        _kept("10,000 a second, QUAY_IDLE_SPIN: p50", P50_NS, Times(0.13), subject="quay-spin"),
        *_low_rate("10,000 a second, defaults", SLEEPING_CPU),
    ), {"per_second": 10_000}),
    Workload("sleepers", "paced", ("quay", *ELASTIC), _low_rate("20,000 a second, 5% of them 20 ms sleepers"),
             {"per_second": 20_000, "sleepers_percent": 5}, Sizing.BLOCKING, stretch=2),
    Workload("burst", "burst", ALL,
             (Row("256 jobs into a parked pool, until all have run", P50_US, Times(0.8), LEVEL),),
             stretch=0.7),
    Workload("sleeps", "sleeps", ("quay", *ELASTIC), (
        Row("2000 sleeps of 5 ms, from 8 threads to 200", ELAPSED, Times(1), LEVEL, against=GROWING),
        _kept("the same, against Jetty", ELAPSED, Times(0.95), ("jetty",)),
        Row("the same, against 200 threads made beforehand", ELAPSED, against=("mutex",)),
    ), sizing=Sizing.BLOCKING),
)

POOL = (
    _quay_only("rendezvous", "rendezvous",
               Row("4 jobs meet in the middle of a flood, p99", Metric("p99", "ms", MS), Limit(5)),
               stretch=8),
    _quay_only("idle", "idle",
               _kept("idle pool: heap", Metric("heap", "kB", 1000), Limit(71.8)),
               _kept("the same: resident, stacks included", Metric("resident", "kB", 1000), Limit(344)),
               # Anything less is the noise of reading two clocks.
               Row("the same: CPU", Metric("cpu", "% of a core", 0.01), Limit(0.01), Limit(0.01)),
               _kept("the same: wake-ups", Metric("wakeups", "a second"), Limit(0)), stretch=2),
    _quay_only("backlog", "backlog",
               _kept("backlog of a million jobs: memory a job", BYTES, Limit(16.2)),
               _kept("the same: still held a second after it ran", Metric("kept", "%", 0.01), Limit(2.08)),
               jobs=1_000_000, max_threads=200, patience=1000 * MS),
    Workload("waiters", "waiters", ("quay", "mutex"), (
        Row("1000 threads wait for room in a pool of 8", JOBS_A_SECOND, LEVEL, Times(0.9)),
        Row("the same: CPU", CPU, Times(1.25), Times(2)),
    ), {"max_threads": 8, "max_queued": 64}, Sizing.GIVEN, stretch=3, takes_adapters=False),
    Workload("two-pools", "compute", ("quay", "quay-twice"), (
        Row("2 ms computations in two pools, against one", ELAPSED, Times(1), LEVEL, "quay-twice", ("quay",)),
    ), {"job_time": 2 * MS}, stretch=3, takes_adapters=False),
    Workload("try", "try_round_trip", ("quay", "jetty", "bare-line"), (
        _kept("round trip of a try, p50", P50_NS, Times(0.12)),
        _kept("the same, against the hardware", P50_NS, Times(1.1), ("bare-line",)),
    ), stretch=0.5, takes_adapters=False),
    # A time with no rival beside it depends on the machine, so it has no floor.
    _quay_only("try-miss", "try_miss", Row("a try that misses, 200 threads busy", CALL, Limit(50)),
               stretch=0.3),
    _quay_only("stats-8", "stats", Row("quay_pool_stats, 8 threads", CALL, Limit(500)), stretch=0.3),
    _quay_only("stats-200", "stats", Row("quay_pool_stats, 200 threads", CALL, Limit(5000)), stretch=0.3,
               min_threads=200),
    _overhead("polled", "flood while statistics are read at 1 kHz", "quay-polled", 0.95),
)

TASKS = (
    _forking("fan-out", "fan_out", "a group of 10,000 tasks, and its wait", jobs=10_000),
    _forking("fibonacci", "fibonacci", "Fibonacci of 27, by fork and join", n=27),
    _forking("skynet", "skynet", "skynet: ten children each, 100,000 leaves", depth=5),
    _forking("n-queens", "queens", "10 queens, a task for each board", Times(1), queens=10),
    *_loops("25 µs", 25 * US, items=250),
    *_loops("1 ms", MS, items=1000),
    # Waking the threads is too small a part of this one to show.
    *_loops("100 ms", 100 * MS, items=10_000, rests=(False,)),
    _strands(1, 3.39),
    _strands(64, 2.39),
    _strands(10_000, 6),
    _versus("libuv", "port", "port", _kept("10,000 tasks out, and back to an event loop", RATE, Times(5.08)),
            jobs=10_000),
    _versus("asio", "timers", "timers", _kept("100,000 timers: schedule", ARM, Times(0.76)),
            _kept("the same: cancel, until each is back", CANCEL, Times(0.22)), timers=100_000),
    _versus("asio", "timers-firing", "timers", _kept("1000 timers: lateness, p99", P99_US, Times(0.51)),
            timers=1000, fire=1),
    _ticks("backlog", "a backlog of 10 µs jobs", job_time=10 * US),
    _ticks("recursion", "a recursion", n=27),
    _ticks("timeouts", "100,000 cancels a second", per_second=100_000),
    _ticks("distant", "a million distant timers", timers=1_000_000),
    _overhead("recording", "flood with record_latency", "quay-recording", 0.96),
)

# They have no rows: the driver names a metric after each call.
CALLS = (_calls("small", threads=8, items=16), _calls("large", threads=200, items=10_000))

FIXED = (*REAL, *JOBS, *POOL, *TASKS)
HEADLINE = tuple(workload for workload in FIXED if workload.name in (
    "compress-3", "compress-17", "feed-1m", "server-85", "server-130", "flood-1"))
