"""The results as Markdown tables, padded so that they read in a terminal too."""

import math
from collections.abc import Iterable

from .model import CPU, LEVEL, MEMORY, P99_US, THREADS, Bound, Metric, Row, Times, Workload
from .peers import FORKING, GROWING
from .real import REAL
from .results import Results, Verdict
from .rounds import Entry
from .sweeps import SWEEPS, Sweep
from .workloads import CALLS, FIXED

ABSENT = "-"
COSTS = (P99_US, CPU, THREADS, MEMORY)


def figure(value: float | None) -> str:
    """About three significant digits, with no exponent."""
    if value is None:
        return ABSENT
    if value == round(value) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.{min(4, 2 - math.floor(math.log10(abs(value))))}f}"


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))


def table(head: list[str], rows: list[list[str]], text_columns: tuple[int, ...] = (0,)) -> str:
    if not rows:
        return ""
    cells = [[cell.replace("|", r"\|") for cell in row] for row in (head, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * (width - 1) + ("-" if column in text_columns else ":")
                     for column, width in enumerate(widths)])
    return "\n".join("| " + " | ".join(cell.ljust(width) if column in text_columns else cell.rjust(width)
                                       for column, (cell, width) in enumerate(zip(row, widths))) + " |"
                     for row in cells)


def _bound(metric: Metric, bound: Bound | None) -> str:
    if bound is None:
        return ""
    if bound == LEVEL:
        return "level"
    return f"{'≥' if metric.higher_is_better else '≤'} {bound.value:,g}{'x' * isinstance(bound, Times)}"


def _outcome(verdict: Verdict) -> str:
    if verdict.outcome:
        return verdict.outcome.value
    return ABSENT if verdict.row.target or verdict.row.floor else ""


def _pool(entry: Entry) -> str:
    if not entry.size:
        return entry.peer.label
    least, most = entry.size
    grows = least < most and entry.peer.name in GROWING
    return f"{entry.peer.label}, {f'{least}-{most}' if grows else most}"


def _real_lines(results: Results, workload: Workload) -> list[list[str]]:
    row = workload.rows[0]
    verdict = results.verdict(workload, row)
    by_hand = next((entry for entry in results.ranking(workload, row) if entry.peer.name == "mutex"), None)
    entries = [verdict.subject, verdict.rival, None if by_hand is verdict.rival else by_hand]
    return [[
        "" if line else row.title,
        _pool(entry),
        f"{figure(entry.median(row.metric))} {row.metric.unit}",
        *(figure(entry.median(cost)) if cost.key in entry.runs[0] else ABSENT for cost in COSTS),
    ] for line, entry in enumerate(filter(None, entries))]


def real_work(results: Results) -> str:
    """Quay, its rival and the mutex pool on each real workload, with what each of them used."""
    head = ["real work", "pool, threads", "figure", "p99 (µs)", "CPU (cores)", "threads", "memory (MB)"]
    return table(head, [line for workload in REAL for line in _real_lines(results, workload)], (0, 1))


def targets(results: Results) -> str:
    return table(["workload", "unit", "Quay", "against", "", "ratio", "target", "floor", "result"], [[
        verdict.row.title,
        verdict.row.metric.unit,
        figure(verdict.value),
        verdict.rival.peer.label if verdict.rival else "",
        figure(verdict.rival_value) if verdict.rival else "",
        "" if verdict.ratio is None else f"{verdict.ratio:.2f}x",
        _bound(verdict.row.metric, verdict.row.target),
        _bound(verdict.row.metric, verdict.row.floor),
        _outcome(verdict),
    ] for verdict in results.verdicts(FIXED)], text_columns=(0, 1, 3, 6, 7, 8))


def _by_peer(corner: str, rankings: list[tuple[str, Row, list[Entry]]]) -> str:
    """A column for each of `rankings`, and a line for each peer in any of them."""
    lines: dict[str, list[str]] = {}
    for column, (_, row, ranking) in enumerate(rankings):
        for entry in ranking:
            line = lines.setdefault(entry.peer.label, [ABSENT] * len(rankings))
            line[column] = figure(entry.median(row.metric))
    return table([corner, *(name for name, _, _ in rankings)],
                 [[label, *line] for label, line in lines.items()])


def every_peer(results: Results) -> str:
    """The first row of each workload that several peers ran. Real work has its own table."""
    by_kind: dict[str, list[tuple[str, Row, list[Entry]]]] = {}
    for workload in FIXED:
        row = workload.rows[0]
        ranking = results.ranking(workload, row)
        if workload.peers == ("quay", *FORKING) and len(ranking) > 1:
            by_kind.setdefault(f"fork and join ({row.metric.unit})", []).append((workload.name, row, ranking))
        elif workload not in REAL and workload.takes_adapters and len(ranking) > 1:
            if row.metric.higher_is_better:
                by_kind.setdefault(row.metric.unit, []).append((workload.name, row, ranking))
            else:
                by_kind.setdefault("time", []).append((f"{workload.name} ({row.metric.unit})", row, ranking))
    return paragraphs(_by_peer(kind, rankings) for kind, rankings in by_kind.items())


def _sweep_row(results: Results, sweep: Sweep, row: Row) -> str:
    return _by_peer(f"{sweep.name}: {row.title} ({row.metric.unit})",
                    [(label, row, results.ranking(workload, row))
                     for label, workload in sweep.points.items() if workload in results.workloads])


def sweeps(results: Results) -> str:
    return paragraphs(_sweep_row(results, sweep, row) for sweep in SWEEPS for row in sweep.rows)


def calls(results: Results) -> str:
    entries = [entry for entry in results.entries if entry.workload in CALLS and entry.counts]
    linking = {"quay": "shared", "quay-static": "static"}
    return table(["call (ns)", *(f"{entry.workload.name.removeprefix('calls-')}, {linking[entry.peer.name]}"
                                 for entry in entries)],
                 [[call, *(figure(entry.median(Metric(call, "ns"))) for entry in entries)]
                  for call in (entries[0].runs[0] if entries else ())])


def conditions(results: Results) -> str:
    rounds = "One round" if results.rounds == 1 else f"Medians of {results.rounds} interleaved rounds"
    lines = [f"{rounds} on {results.machine}."]
    if results.missing:
        lines.append(f"Not built, so not run: {', '.join(peer.name for peer in results.missing)}.")
    lines += [f"FAILED: {failure}" for failure in results.failures()]
    return "\n".join(lines)


def everything(results: Results) -> str:
    return paragraphs(part(results) for part in (real_work, every_peer, sweeps, calls, targets, conditions))
