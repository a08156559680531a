"""Rewrites the generated sections of docs/performance.md, each between <!-- NAME --> and <!-- end -->."""

import re
from collections.abc import Callable
from pathlib import Path

from . import charts, tables
from .plan import SETS
from .results import Results
from .sweeps import SWEEPS

PAGE = Path(__file__).resolve().parents[2] / "docs" / "performance.md"
LEAST_ROUNDS = 5


class Unfit(Exception):
    pass


def _fixed(results: Results) -> list[str]:
    return [tables.real_work(results),
            "![Throughput and round trip of every peer](charts/headline.svg)", tables.targets(results),
            "![Latency of every peer](charts/latency.svg)", tables.every_peer(results)]


def _sweeps(results: Results) -> list[str]:
    return [*(f"![{sweep.title}](charts/{sweep.name}.svg)" for sweep in SWEEPS),
            "<details><summary>The sweeps as tables</summary>", tables.sweeps(results), "</details>"]


# By the set of workloads that fills them.
SECTIONS: dict[str, Callable[[Results], list[str]]] = {
    "fixed": _fixed,
    "sweeps": _sweeps,
    "calls": lambda results: [tables.calls(results)],
}


def _covered(results: Results) -> list[str]:
    return [name for name in SECTIONS if all(workload in results.workloads for workload in SETS[name])]


def check(results: Results, filtered: bool) -> None:
    """Refuses, before it begins, a run that would not be a fair one to publish."""
    if len(results.workloads) != sum(len(SETS[name]) for name in _covered(results)):
        raise Unfit(f"--publish takes only whole sets of workloads: {', '.join(SECTIONS)} or all")
    if filtered:
        raise Unfit("--publish takes neither --peer nor --adapter")
    if results.rounds < LEAST_ROUNDS:
        raise Unfit(f"--publish needs {LEAST_ROUNDS} rounds or more")
    needed = [peer.name for peer in results.missing if not peer.optional]
    if needed:
        raise Unfit(f"--publish needs every peer that is not optional; not built: {', '.join(needed)}")


def rewrite(results: Results, page: Path = PAGE) -> None:
    text = page.read_text()
    for name in _covered(results):
        body = tables.paragraphs([tables.conditions(results), *SECTIONS[name](results)])
        section = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if not section:
            raise Unfit(f"{page} has no section <!-- {name} -->")
        text = f"{text[:section.start(1)]}\n{body}\n\n{text[section.end(1):]}"
    (page.parent / "charts").mkdir(exist_ok=True)
    charts.draw(results, page.parent / "charts")
    page.write_text(text)
