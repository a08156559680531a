"""Does one run: in a fresh process, or for a JVM in one that stays, so that its JIT is warm."""

import json
import os
import select
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from .model import CPUS, MS, Workload
from .peers import Options, Peer

Metrics = dict[str, float]

# A JVM's first run of each kind is thrown away. It is brisk, so that the JIT sees enough calls, and has one
# submitter, so that the JIT gets a share of the CPU.
JIT_WARM_UP = {"time": 400 * MS, "per_second": 200_000, "sleepers_percent": 0, "submitters": 1, "job_time": 0}


class RunFailed(Exception):
    pass


def _words(kind: str, options: Options) -> list[str]:
    return [kind, *(f"{name}={value}" for name, value in options.items())]


class Process:
    """A driver, which answers each run with a line of JSON."""

    def __init__(self, command: list[str], cpus: int, environment: dict[str, str]) -> None:
        self.kinds_run: set[str] = set()
        self._errors = tempfile.TemporaryFile("w+", errors="replace")
        try:
            self._child = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors,
                env=environment | os.environ, preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:cpus]))
        except OSError as error:
            self._errors.close()
            raise RunFailed(f"could not start: {error.strerror}") from None

    def ask(self, words: list[str]) -> None:
        assert self._child.stdin
        with suppress(BrokenPipeError):  # answer() says why
            self._child.stdin.write(" ".join(words).encode() + b"\n")

    def answer(self, timeout: float) -> Metrics:
        assert self._child.stdout
        line = b""
        while not line.endswith(b"\n"):
            if not select.select([self._child.stdout], [], [], timeout)[0]:
                raise RunFailed(f"hung: no answer in {timeout:g} s")
            chunk = self._child.stdout.read(1 << 16)
            if not chunk:
                raise RunFailed(self._last_words())
            line += chunk
        try:
            return {key: float(value) for key, value in json.loads(line).items()}
        except (ValueError, TypeError, AttributeError):
            raise RunFailed(f"printed {line[:60]!r} instead of its metrics") from None

    def _last_words(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(1)
        status = self._child.returncode
        if status is not None and status < 0:
            return f"died: {signal.strsignal(-status)}"
        self._errors.seek(0)
        lines = self._errors.read().strip().splitlines()
        return lines[-1] if lines else f"ended with status {status} and no answer"

    def close(self) -> None:
        # A JVM that failed is closed then, and again at the end.
        if self._errors.closed:
            return
        with self._errors, self._child:
            self._child.kill()


class Drivers(ExitStack):
    """Runs any peer. Leaving the context ends the processes that are left."""

    def __init__(self, folder: Path, timeout: float) -> None:
        super().__init__()
        self._folder = folder
        self._timeout = timeout
        self._jvms: dict[tuple[str, int], Process] = {}

    def has(self, peer: Peer) -> bool:
        return (self._folder / peer.driver).is_file()

    def run(self, peer: Peer, workload: Workload, options: Options) -> Metrics:
        timeout = self._timeout + 2 * options["time"] / (1000 * MS)
        if peer.on_jvm:
            return self._run_on_jvm(peer, workload, options, timeout)
        process = Process([str(self._folder / peer.driver), *_words(workload.kind, options)], workload.cpus,
                          peer.environment)
        try:
            return process.answer(timeout)
        finally:
            process.close()

    def _run_on_jvm(self, peer: Peer, workload: Workload, options: Options, timeout: float) -> Metrics:
        key = (peer.name, workload.cpus)
        if key not in self._jvms:
            self._jvms[key] = Process([str(self._folder / peer.driver)], workload.cpus, peer.environment)
            self.callback(self._jvms[key].close)
        jvm = self._jvms[key]
        try:
            if workload.kind not in jvm.kinds_run:
                jvm.kinds_run.add(workload.kind)
                jvm.ask(_words(workload.kind, options | JIT_WARM_UP))
                jvm.answer(timeout)
            jvm.ask(_words(workload.kind, options))
            return jvm.answer(timeout)
        except RunFailed:
            self._jvms.pop(key).close()
            raise
