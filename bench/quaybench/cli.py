"""The command line of quay-bench and scripts/compare."""

import argparse
import importlib.util
import json
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from . import charts, plan, publish, tables
from .drivers import Drivers
from .peers import PEERS, Peer, adapter
from .results import Results
from .rounds import run_rounds
from .sweeps import SWEEPS
from .workloads import CALLS, FIXED

ROUNDS, DURATION = 5, 0.1
QUICK_ROUNDS, QUICK_DURATION = 1, 0.05
HEADLINE_ROUNDS = 3


def _names(text: str) -> list[str]:
    names = text.lower().replace(",", " ").split()
    if not names:
        raise argparse.ArgumentTypeError("expected a name")
    return names


def _between(convert: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if least <= convert(text) <= most:
                return convert(text)
        except ValueError:
            pass
        kind = "a whole number" if convert is int else "a number"
        raise argparse.ArgumentTypeError(f"{text!r} is not {kind} from {least:g} to {most:g}")
    return parse


def _adapter(text: str) -> Peer:
    peer = adapter(Path(text))
    if not peer.driver.is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text!r}")
    if peer.name in PEERS:
        raise argparse.ArgumentTypeError(f"{peer.name!r} is the name of a built-in peer; rename the file")
    return peer


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="quay-bench", allow_abbrev=False,
        description="Runs Quay beside other executors in interleaved rounds, and prints the medians.",
        epilog="Exits 1 if a run hangs, dies or loses a job, and 2 on a bad option. A missed target or "
               "floor, or a peer that is not built, is only reported.")
    add = parser.add_argument
    add("-w", "--workload", type=_names, action="extend", default=[], metavar="NAMES",
        help=f"workloads, sweeps, or the sets {', '.join(plan.SETS)} (default: headline)")
    add("--default-workload", type=_names, default=["headline"], help=argparse.SUPPRESS)
    add("-p", "--peer", type=_names, action="extend", default=[], metavar="NAMES",
        help="the peers to run beside Quay; 'quay' for none (default: all)")
    add("-r", "--rounds", type=_between(int, 1, 1000), metavar="N",
        help=f"runs behind each median (default: {ROUNDS}, or {HEADLINE_ROUNDS} for the headline alone)")
    add("-d", "--duration", type=_between(float, 0.001, 10), metavar="SECONDS",
        help=f"the measured time of a typical run (default: {DURATION})")
    add("-q", "--quick", action="store_true", help=f"{QUICK_ROUNDS} round of {QUICK_DURATION} s")
    add("--adapter", type=_adapter, action="append", default=[], metavar="DRIVER",
        help="also run your own executor; see docs/benchmarking.md")
    add("--timeout", type=_between(float, 0.1, 3600), default=20, metavar="SECONDS",
        help="a run that is this late has hung (default: %(default)s)")
    add("--output", type=Path, metavar="DIR", help="write results.json and results.md there")
    add("--charts", action="store_true", help="draw SVG charts into --output; needs matplotlib")
    add("--publish", action="store_true",
        help="rewrite the sections of docs/performance.md that this run covers, and their charts")
    add("--list", action="store_true", help="list the workloads and peers, and run nothing")
    return parser


def _listing(drivers: Drivers) -> str:
    workloads = [[workload.name, workload.rows[0].title] for workload in FIXED]
    workloads += [[sweep.name, f"sweep of {sweep.axis}: {', '.join(sweep.points)}"] for sweep in SWEEPS]
    workloads += [[calls.name, "every call: {threads} threads, {items} items".format(**calls.options)]
                  for calls in CALLS]
    peers = [[peer.name, peer.label, "yes" if drivers.has(peer) else "no"] for peer in PEERS.values()]
    return "\n\n".join((tables.table(["workload", "what it measures"], workloads, (0, 1)),
                        tables.table(["peer", "executor", "built"], peers, (0, 1, 2))))


def _measure(arguments: argparse.Namespace, drivers: Drivers) -> Results:
    names = arguments.workload or arguments.default_workload
    workloads = plan.choose_workloads(names)
    peers = [peer for peer in plan.choose_peers(arguments.peer, arguments.adapter)
             if any(plan.takes_part(peer, workload) for workload in workloads)]
    usual_rounds = HEADLINE_ROUNDS if names == ["headline"] else ROUNDS
    results = Results(
        workloads,
        entries=plan.plan(workloads, [peer for peer in peers if drivers.has(peer)]),
        missing=[peer for peer in peers if not drivers.has(peer)],
        rounds=arguments.rounds or (QUICK_ROUNDS if arguments.quick else usual_rounds),
        duration=arguments.duration or (QUICK_DURATION if arguments.quick else DURATION))
    if arguments.publish:
        publish.check(results, filtered=bool(arguments.peer or arguments.adapter))
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    run_rounds(results.entries, drivers, results.rounds, results.duration)
    return results


def _write(results: Results, arguments: argparse.Namespace) -> None:
    text = tables.everything(results)
    print(text)
    if arguments.output:
        (arguments.output / "results.json").write_text(json.dumps(results.to_json(), indent=1) + "\n")
        (arguments.output / "results.md").write_text(text + "\n")
    if arguments.charts:
        charts.draw(results, arguments.output)
    if arguments.publish and not results.failures():
        publish.rewrite(results)


def main(drivers_folder: Path) -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.charts and not arguments.output:
        parser.error("--charts needs --output")
    if (arguments.charts or arguments.publish) and not importlib.util.find_spec("matplotlib"):
        parser.error("--charts and --publish need matplotlib, which scripts/compare installs")
    # Unwinding is what ends the drivers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with Drivers(drivers_folder, arguments.timeout) as drivers:
            if arguments.list:
                print(_listing(drivers))
                return 0
            results = _measure(arguments, drivers)
        _write(results, arguments)
    except (plan.UnknownName, publish.Unfit, OSError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1 if results.failures() else 0
