"""The fixed workloads and their targets."""

from .model import (ARM, BYTES, CALL, CANCEL, CPU, ELAPSED, MS, P50_NS, P50_US, P99_US, RATE, SUBMIT,
                    THREADS, US, Metric, Row, Sizing, Workload)
from .peers import ELASTIC, GENERAL

ALL = ("quay", *GENERAL)
# A rival that uses more between jobs is spinning, and is compared with a spinning Quay.
SLEEPING_CPU = 0.5


def _flood(name: str, title: str, times: float, **options: int) -> Workload:
    return Workload(name, "flood", ALL, (
        Row(title, RATE, times),
        Row("the same: threads in the pool", THREADS, limit=16, chosen_by=RATE),
    ), options)


def _quay_only(name: str, kind: str, *rows: Row, stretch: float = 1, **options: int) -> Workload:
    return Workload(name, kind, ("quay",), rows, options, stretch=stretch, takes_adapters=False)


def _versus(rival: str, name: str, kind: str, *rows: Row, **options: int) -> Workload:
    return Workload(name, kind, ("quay", rival), rows, options, takes_adapters=False)


def _strands(count: int) -> Workload:
    return _versus("asio", f"strands-{count}", "strands",
                   Row(f"tasks in turn on {count:,} strand{'s' * (count > 1)}", RATE, 2),
                   strands=count, jobs=30_000)


def _calls(load: str, threads: int, items: int) -> Workload:
    return Workload(f"calls-{load}", "calls", ("quay", "quay-static"), (),
                    {"threads": threads, "items": items}, stretch=0.05, takes_adapters=False)


def _overhead(name: str, title: str, subject: str, times: float) -> Workload:
    row = Row(title, RATE, times, subject=subject, against=("quay",))
    return Workload(name, "flood", ("quay", subject), (row,), stretch=3, takes_adapters=False)


JOBS = (
    _flood("flood-1", "flood of empty jobs, 1 submitter", 3, submitters=1),
    _flood("flood-4", "flood of empty jobs, 4 submitters", 3, submitters=4),
    _flood("flood-32", "flood of empty jobs, 32 submitters", 3, submitters=32),
    Workload("chains", "chains", ALL, (Row("64 chains of jobs that submit their successor", RATE, 2),)),
    _flood("flood-1us", "flood of 1 µs jobs", 1.1, job_time=US),
    Workload("round-trip", "round_trip", (*ALL, "bare-line"), (
        Row("round trip to a hot worker, p50", P50_NS),
        Row("the same, against the hardware", P50_NS, 1.15, against=("bare-line",)),
    ), stretch=0.5),
    Workload("paced-100k", "paced", ALL, (
        Row("100,000 a second: submit to start, p50", P50_NS, 0.5),
        Row("the same: time inside submit, p50", SUBMIT, 0.5),
        Row("the same: workers' CPU", CPU, chosen_by=P50_NS),
    ), {"per_second": 100_000}, stretch=0.5),
    Workload("paced-10k", "paced", (*ALL, "quay-spin"), (
        Row("10,000 a second, QUAY_IDLE_SPIN: p50", P50_NS, 0.5, subject="quay-spin"),
        Row("10,000 a second, defaults: p50", P50_US, 1.1, max_rival_cpu=SLEEPING_CPU),
        Row("the same: workers' CPU", CPU, 1.25, chosen_by=P50_US, max_rival_cpu=SLEEPING_CPU),
    ), {"per_second": 10_000}),
    Workload("sleepers", "paced", ("quay", *ELASTIC), (
        Row("20,000 a second, 5% of them 20 ms sleepers: p50", P50_US, 1.1),
        Row("the same: p99", P99_US, 1.25, chosen_by=P50_US),
        Row("the same: workers' CPU", CPU, 1.25, chosen_by=P50_US),
    ), {"per_second": 20_000, "sleepers_percent": 5}, Sizing.BLOCKING, stretch=2),
    Workload("burst", "burst", ALL, (Row("256 jobs into a parked pool, until all have run", P50_US, 0.8),),
             stretch=0.7),
    Workload("sleeps", "sleeps", ("quay", *ELASTIC), (
        Row("2000 sleeps of 5 ms, from 8 threads to 200", ELAPSED, 1.05),
        Row("the same, against Jetty", ELAPSED, 1, against=("jetty",)),
    ), sizing=Sizing.BLOCKING),
)

POOL = (
    _quay_only("rendezvous", "rendezvous",
               Row("4 jobs meet in the middle of a flood, p99", Metric("p99", "ms", MS), limit=5), stretch=8),
    _quay_only("idle", "idle",
               Row("idle pool: heap", Metric("heap", "kB", 1000), limit=1000),
               Row("the same: resident, stacks included", Metric("resident", "kB", 1000)),
               Row("the same: CPU", Metric("cpu", "% of a core", 0.01), limit=0.01),
               Row("the same: wake-ups", Metric("wakeups", "a second"), limit=0), stretch=2),
    _quay_only("backlog", "backlog",
               Row("backlog of a million jobs: memory a job", BYTES, limit=24),
               Row("the same: still held a second after it ran", Metric("kept", "%", 0.01), limit=5),
               jobs=1_000_000, max_threads=200, patience=1000 * MS),
    Workload("try", "try_round_trip", ("quay", "jetty", "bare-line"), (
        Row("round trip of a try, p50", P50_NS, 0.5),
        Row("the same, against the hardware", P50_NS, 1.25, against=("bare-line",)),
    ), stretch=0.5, takes_adapters=False),
    _quay_only("try-miss", "try_miss", Row("a try that misses, 200 threads busy", CALL, limit=50),
               stretch=0.3),
    _quay_only("stats-8", "stats", Row("quay_pool_stats, 8 threads", CALL, limit=500), stretch=0.3),
    _quay_only("stats-200", "stats", Row("quay_pool_stats, 200 threads", CALL, limit=5000), stretch=0.3,
               min_threads=200),
    _overhead("polled", "flood while statistics are read at 1 kHz", "quay-polled", 0.97),
)

TASKS = (
    _versus("tbb", "fan-out", "fan_out", Row("a group of 10,000 tasks, and its wait", RATE, 2), jobs=10_000),
    _versus("tbb", "fork-join", "fork_join", Row("recursive fork and join, 14 deep", RATE, 1), depth=14),
    _strands(1),
    _strands(64),
    _strands(10_000),
    _versus("libuv", "port", "port", Row("10,000 tasks out, and back to an event loop", RATE, 2),
            jobs=10_000),
    _versus("asio", "timers", "timers", Row("100,000 timers: schedule", ARM, 1),
            Row("the same: cancel, until each is back", CANCEL, 1), timers=100_000),
    _versus("asio", "timers-firing", "timers", Row("1000 timers: lateness, p99", P99_US, 1),
            timers=1000, fire=1),
    _overhead("recording", "flood with record_latency", "quay-recording", 0.9),
)

# They have no rows: the driver names a metric after each call.
CALLS = (_calls("small", threads=8, items=16), _calls("large", threads=200, items=10_000))

FIXED = (*JOBS, *POOL, *TASKS)
HEADLINE = tuple(workload for workload in FIXED
                 if workload.name in ("flood-1", "flood-32", "round-trip", "sleeps"))
