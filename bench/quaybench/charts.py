"""The results as SVG charts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .model import Row, Workload
from .peers import PEERS, Peer, Role
from .results import Results
from .sweeps import SWEEPS, Sweep
from .tables import figure
from .workloads import FIXED

Axes = Any  # matplotlib has no type annotations
Panel = Callable[[Axes], None]

QUAY_COLOUR = "#0b57d0"
RIVAL_COLOUR = "#a9b0b8"
FLOOR_COLOUR = "#3c4043"
# Told apart by marker as well as by colour. A peer keeps both from chart to chart.
LINE_STYLES = (("#e69f00", "s"), ("#009e73", "^"), ("#8c6d31", "P"), ("#56b4e9", "v"), ("#17becf", "h"),
               ("#d55e00", "D"), ("#9a9a00", "*"), ("#7b3294", "X"), ("#555555", "x"), ("#cc79a7", "p"),
               ("#1b7837", "+"), ("#b2182b", "d"))
STYLE = {
    "svg.fonttype": "none", "svg.hashsalt": "quay", "font.size": 9, "axes.titlesize": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"], "axes.titlelocation": "left",
    "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False,
    "figure.constrained_layout.h_pad": 0.12, "figure.constrained_layout.w_pad": 0.12,
}
# Values that span more than this factor get a logarithmic axis.
LINEAR_RANGE = 20
# Up to this factor, such an axis is also labelled at 2 and 5.
FEW_DECADES = 1000

BAR_CHARTS = {
    "headline": ("flood-1", "flood-32", "chains", "round-trip"),
    "latency": ("paced-100k", "sleepers", "burst", "sleeps"),
}


def _axis_label(row: Row) -> str:
    return f"{row.metric.unit} ({'higher' if row.metric.higher_is_better else 'lower'} is better)"


def _bars(results: Results, workload: Workload, axes: Axes) -> None:
    row = workload.rows[0]
    ranking = results.ranking(workload, row)
    values = [entry.median(row.metric) for entry in ranking]
    colours = {Role.QUAY: QUAY_COLOUR, Role.RIVAL: RIVAL_COLOUR, Role.FLOOR: FLOOR_COLOUR}
    bars = axes.barh([entry.peer.label for entry in ranking], values,
                     color=[colours[entry.peer.role] for entry in ranking])
    axes.bar_label(bars, [figure(value) for value in values], padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.16)
    axes.tick_params(axis="y", length=0)
    axes.set(title=row.title, xlabel=_axis_label(row))


def _line_style(peer: Peer) -> dict[str, object]:
    if peer.role is Role.QUAY:
        return {"color": QUAY_COLOUR, "marker": "o", "linewidth": 2.6, "zorder": 3}
    rivals = [known for known in PEERS.values() if known.role is Role.RIVAL]
    if peer not in rivals:
        return {"marker": "o", "linewidth": 1.2, "linestyle": "--"}
    colour, marker = LINE_STYLES[rivals.index(peer) % len(LINE_STYLES)]
    return {"color": colour, "marker": marker, "linewidth": 1.2}


def _lines(results: Results, sweep: Sweep, row: Row, axes: Axes) -> None:
    points: dict[str, dict[int, float]] = {}
    for place, workload in enumerate(sweep.points.values()):
        for entry in results.ranking(workload, row):
            points.setdefault(entry.peer.name, {})[place] = entry.median(row.metric)
    for name, peer in {entry.peer.name: entry.peer for entry in results.entries}.items():
        if name in points:
            axes.plot(list(points[name]), list(points[name].values()), label=peer.label, markersize=5,
                      **_line_style(peer))
    values = [value for line in points.values() for value in line.values()]
    if values and 0 < LINEAR_RANGE * min(values) < max(values):
        axes.set_yscale("log")
        if max(values) < FEW_DECADES * min(values):
            axes.yaxis.get_major_locator().set_params(subs=(1, 2, 5))
    else:
        axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set_xticks(range(len(sweep.points)), list(sweep.points))
    axes.grid(axis="y", alpha=0.3)
    axes.set(title=row.title, xlabel=sweep.axis, ylabel=_axis_label(row))


def _save(path: Path, panels: list[Panel], columns: int, title: str | None = None) -> None:
    # Imported here, so that quay-bench prints its tables without it.
    import matplotlib
    from matplotlib.figure import Figure

    columns = min(columns, len(panels))
    lines = -(-len(panels) // columns)
    with matplotlib.rc_context(STYLE):
        chart = Figure(figsize=(7 if columns == 1 else 11, 3.3 * lines), layout="constrained")
        for place, panel in enumerate(panels):
            panel(chart.add_subplot(lines, columns, place + 1))
        if title:
            chart.suptitle(title, x=0.01, ha="left", fontweight="bold")
            chart.axes[-1].legend(loc="upper left", bbox_to_anchor=(1, 1))
        chart.savefig(path, metadata={"Date": None, "Creator": None})


def draw(results: Results, folder: Path) -> None:
    """Draws every chart that the results have something for."""
    ran = [workload for workload in results.workloads
           if any(entry.workload is workload and entry.counts for entry in results.entries)]
    for name, shown in BAR_CHARTS.items():
        panels: list[Panel] = [partial(_bars, results, workload) for workload in FIXED
                               if workload.name in shown and workload in ran]
        if panels:
            _save(folder / f"{name}.svg", panels, columns=2)
    for sweep in SWEEPS:
        if any(workload in ran for workload in sweep.points.values()):
            _save(folder / f"{sweep.name}.svg", [partial(_lines, results, sweep, row) for row in sweep.rows],
                  columns=3, title=sweep.title)
