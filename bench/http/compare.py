"""Loads the example server and an embedded Jetty with wrk, in turns, and prints Markdown tables."""

import argparse
import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
JARS = ['jetty9-server', 'jetty9-http', 'jetty9-io', 'jetty9-util', 'servlet-api']
CLASSPATH = ':'.join(f'/usr/share/java/{jar}.jar' for jar in JARS)
# The throughput collector on a heap that is already resident, as for the pool's own benchmark.
JAVA = ['java', '-XX:+UseParallelGC', '-Xms512m', '-Xmx512m', '-XX:+AlwaysPreTouch', '-XX:-UsePerfData',
        '-Dorg.eclipse.jetty.LEVEL=WARN', '-Dorg.eclipse.jetty.util.log.announce=false',
        '-cp', CLASSPATH, str(HERE / 'JettyServer.java')]

LOADS = {'16': ('/', 16), '256': ('/', 256), '4096': ('/', 4096), 'blocking': ('/sleep', 150)}
# 200 threads serve about 4000 of these a second.
OVERLOAD_PATH = '/sleep?ms=50'
OVERLOAD_CONNECTIONS, NORMAL_CONNECTIONS = 1000, 150


@dataclass
class Result:
    seconds: float
    replies: int
    refusals: int
    failures: int
    p99_us: int
    cpu_seconds: float


@dataclass
class Server:
    pid: int
    url: str

    def cpu_seconds(self) -> float:
        fields = Path(f'/proc/{self.pid}/stat').read_text().rpartition(')')[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf('SC_CLK_TCK')

    def resident_mib(self) -> float:
        return int(Path(f'/proc/{self.pid}/statm').read_text().split()[1]) * resource.getpagesize() / 2**20

    def load(self, path: str, connections: int, seconds: int) -> Result:
        threads = min(max(1, len(os.sched_getaffinity(0)) // 2), connections)
        before = self.cpu_seconds()
        report = subprocess.check_output(['wrk', f'-t{threads}', f'-c{connections}', f'-d{seconds}s',
                                          '--timeout=30s', '-s', HERE / 'report.lua', self.url + path])
        result = Result(**json.loads(report.splitlines()[-1]), cpu_seconds=self.cpu_seconds() - before)
        if result.failures or not result.replies:
            sys.exit(f'{self.url + path} failed under {connections} connections:\n{report.decode()}')
        return result


@contextmanager
def running(command: list[str]) -> Iterator[Server]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            greeting = process.stdout.readline()
            if not greeting.startswith('Listening on '):
                sys.exit(f'{command[0]} did not start.')
            yield Server(process.pid, greeting.split()[-1].rstrip('/'))
        finally:
            process.terminate()


def print_row(*cells: object) -> None:
    print('|', ' | '.join(map(str, cells)), '|', flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print('|' + '---|' * len(titles))


def medians(results: list[Result]) -> tuple[float, float, float]:
    """Requests served a second, microseconds of CPU for each, and p99 in milliseconds."""
    if any(result.refusals for result in results):
        sys.exit('A server refused requests, so its figures would mean nothing.')
    return (median(result.replies / result.seconds for result in results),
            median(result.cpu_seconds / result.replies * 1e6 for result in results),
            median(result.p99_us / 1000 for result in results))


def compare(quay: Server, jetty: Server, loads: list[str], options: argparse.Namespace) -> None:
    for path in sorted({LOADS[load][0] for load in loads}):
        quay.load(path, NORMAL_CONNECTIONS, 1)
        jetty.load(path, NORMAL_CONNECTIONS, options.warm_up if path == '/' else max(1, options.warm_up // 3))

    print_head('route', 'connections', 'requests/s, Quay', 'Jetty', 'ratio', 'CPU per request (us), Quay',
               'Jetty', 'ratio', 'p99 (ms), Quay', 'Jetty', 'ratio')
    for path, connections in map(LOADS.__getitem__, loads):
        rounds = [[server.load(path, connections, options.seconds) for server in (quay, jetty)]
                  for _ in range(options.rounds)]
        ours, theirs = (medians([turns[side] for turns in rounds]) for side in (0, 1))
        cells = [cell for a, b, form in zip(ours, theirs, (',.0f', '.1f', '.2f'))
                 for cell in (format(a, form), format(b, form), f'{a / b:.2f}')]
        print_row(f'`{path}`', connections, *cells)


def overload(quay: Server, seconds: int) -> None:
    print_head('phase', 'connections', 'offered/s', 'served/s', 'shed/s', 'p99 (ms)', 'resident (MiB)')
    for phase in 'before', *['overload'] * 5, 'after':
        connections = OVERLOAD_CONNECTIONS if phase == 'overload' else NORMAL_CONNECTIONS
        result = quay.load(OVERLOAD_PATH, connections, seconds)
        counts = result.replies, result.replies - result.refusals, result.refusals
        print_row(phase, connections, *(f'{count / result.seconds:,.0f}' for count in counts),
                  f'{result.p99_us / 1000:.1f}', f'{quay.resident_mib():.1f}')


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog='scripts/compare-http', description=__doc__)
    parser.add_argument('--server', required=True, help=argparse.SUPPRESS)
    parser.add_argument('-l', '--load', action='append', type=lambda text: text.strip().lower(),
                        choices=[*LOADS, 'overload'], help='may be repeated (all of them)')
    parser.add_argument('-r', '--rounds', type=positive, default=5, help='the median is reported (5)')
    parser.add_argument('-d', '--seconds', type=positive, default=2, help='of each turn (2)')
    parser.add_argument('--warm-up', type=positive, default=15, help="seconds for Jetty's compiler (15)")
    options = parser.parse_args()
    loads = options.load or [*LOADS, 'overload']

    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    command = [options.server, '--port=0']
    if compared := [load for load in loads if load in LOADS]:
        with running(command) as quay, running(JAVA) as jetty:
            compare(quay, jetty, compared, options)
    if 'overload' in loads:
        with running(command) as quay:
            overload(quay, options.seconds)


if __name__ == '__main__':
    main()
