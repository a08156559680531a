#!/usr/bin/env python3
"""What quay-bench does, never how fast anything is. $QUAY_BENCH names the one to test."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from quaybench import plan, publish  # noqa: E402
from quaybench.drivers import Metrics  # noqa: E402
from quaybench.peers import PEERS  # noqa: E402
from quaybench.results import Results, Verdict  # noqa: E402
from quaybench.rounds import Entry  # noqa: E402

QUAY_BENCH = Path(os.environ["QUAY_BENCH"]).resolve()
BRIEF = ("--rounds", "1", "--duration", "0.005")


def run(*arguments: str, program: Path = QUAY_BENCH, fault: str = "none") -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(program), *arguments], capture_output=True, text=True,
                          env=os.environ | {"FAULT": fault})


class BenchTest(unittest.TestCase):
    def measure(self, *arguments: str, status: int = 0, **how: Any) -> Any:
        with tempfile.TemporaryDirectory() as output:
            done = run(*BRIEF, "--output", output, *arguments, **how)
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
            return json.loads(Path(output, "results.json").read_text()) | {"printed": done.stdout}


class CommandLine(BenchTest):
    def test_help(self) -> None:
        done = run("--help")
        self.assertEqual(done.returncode, 0)
        self.assertIn("--workload", done.stdout)

    def test_bad_input_is_named_and_runs_nothing(self) -> None:
        for arguments, named in (
            (["--fast"], ["--fast"]),
            (["--rounds", "0"], ["--rounds", "'0'"]),
            (["--rounds", "2.5"], ["--rounds", "whole"]),
            (["--duration", "nan"], ["--duration", "'nan'"]),
            (["--peer", ""], ["--peer"]),
            (["--peer", "tbb,netty"], ["'netty'", "jetty", "moodycamel"]),
            (["--workload", "flod"], ["'flod'", "flood-1", "submitters"]),
            (["--adapter", "nowhere"], ["--adapter", "'nowhere'"]),
            (["--output", __file__], [__file__]),
            (["--charts"], ["--output"]),
            (["--publish", "--quick"], ["--publish"]),
        ):
            with self.subTest(arguments):
                done = run(*arguments)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                for word in named:
                    self.assertIn(word, done.stderr.splitlines()[-1])

    def test_names_read_as_people_type_them(self) -> None:
        results = self.measure("--workload", " Round-Trip, BURST\n", "--peer", "Bare-Line ")
        self.assertEqual([(entry["workload"], entry["peer"]) for entry in results["entries"]],
                         [("round-trip", "quay"), ("round-trip", "bare-line"), ("burst", "quay")])


class Faults(BenchTest):
    ADAPTER = ("-w", "flood-1", "-p", "quay", "--adapter", str(QUAY_BENCH.parent / "tests/driver-faulty"))

    def test_a_sound_adapter_becomes_the_rival(self) -> None:
        self.assertEqual(self.measure(*self.ADAPTER)["rows"][0]["rival"], "faulty")

    def test_a_fault_fails_the_run_and_keeps_the_rest(self) -> None:
        for fault, cause, patience in (("lose", "wrong job count", "20"), ("repeat", "wrong job count", "20"),
                                       ("crash", "died", "20"), ("hang", "hung", "3")):
            with self.subTest(fault):
                results = self.measure(*self.ADAPTER, "--timeout", patience, status=1, fault=fault)
                self.assertIn(f"FAILED: faulty on flood-1: {cause}", results["printed"])
                self.assertIsNotNone(results["rows"][0]["quay"])
                self.assertIsNone(results["rows"][0]["rival"])

    def test_a_missing_peer_is_reported(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "driver-quay").symlink_to(QUAY_BENCH.parent / "driver-quay")
            alone = Path(shutil.copy(QUAY_BENCH, folder))
            results = self.measure("-w", "flood-1", "-p", "tbb", program=alone)
        self.assertIn("Not built, so not run: tbb", results["printed"])
        self.assertIsNotNone(results["rows"][0]["quay"])


class Verdicts(unittest.TestCase):
    @staticmethod
    def judge(name: str, *runs: tuple[str, list[Metrics]]) -> list[Verdict]:
        [workload] = plan.choose_workloads([name])
        entries = [Entry(workload, PEERS[peer], runs=metrics) for peer, metrics in runs]
        return Results([workload], entries, [], 1, 1).verdicts((workload,))

    def test_the_rival_is_the_best_median_of_any_pool_size(self) -> None:
        def rates(*values: float) -> list[Metrics]:
            return [{"rate": value} for value in values]

        for quay, met in ((40, True), (39, False)):
            [verdict] = self.judge("chains", ("quay", rates(1, quay, 900)), ("tbb", rates(5, 5, 500)),
                                   ("asio", rates(9, 9, 9)), ("asio", rates(30, 20, 2)))
            self.assertEqual((verdict.rival_value, verdict.ratio, verdict.met), (20, quay / 20, met))

    def test_spinning_and_sleeping_rivals_meet_their_like(self) -> None:
        spinning, sleeping, cpu = self.judge(
            "paced-10k", ("quay", [{"p50": 21000, "cpu": 0.6}]), ("quay-spin", [{"p50": 200, "cpu": 1}]),
            ("tbb", [{"p50": 500, "cpu": 1}]), ("glib", [{"p50": 20000, "cpu": 0.1}]),
            ("jetty", [{"p50": 25000, "cpu": 0.05}]))
        self.assertEqual([(verdict.rival_value, verdict.met) for verdict in (spinning, sleeping, cpu)],
                         [(500, True), (20, True), (0.1, False)])


class Publishing(unittest.TestCase):
    @staticmethod
    def results(name: str, rounds: int = 5, missing: tuple[str, ...] = ()) -> Results:
        workloads = plan.choose_workloads([name])
        entries = [Entry(workload, PEERS["quay"], runs=[{"now": 21}]) for workload in workloads]
        return Results(workloads, entries, [PEERS[peer] for peer in missing], rounds, 1)

    def test_only_a_whole_and_fair_run_is_published(self) -> None:
        publish.check(self.results("all"), filtered=False)
        for results, filtered in ((self.results("jobs"), False), (self.results("all"), True),
                                  (self.results("all", rounds=4), False),
                                  (self.results("all", missing=("tbb",)), False)):
            self.assertRaises(publish.Unfit, publish.check, results, filtered)

    def test_a_run_rewrites_its_own_section_and_no_other(self) -> None:
        before, after = "<!-- fixed -->\nkept\n<!-- end -->\n<!-- calls -->\n", "<!-- end -->\nmethod\n"
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "page.md")
            page.write_text(f"{before}stale\n{after}")
            publish.rewrite(self.results("calls"), page)
            text = page.read_text()
        self.assertRegex(text, rf"(?s)^{before}.*\| now +\| +21 \|.*{after}$")
        self.assertNotIn("stale", text)


class Smoke(BenchTest):
    def assert_all_ran(self, results: Any) -> None:
        self.assertTrue(results["entries"])
        for entry in results["entries"]:
            self.assertEqual(len(entry["runs"]), 1, entry)

    def test_quay_runs_every_workload(self) -> None:
        results = self.measure("--workload", "all", "--peer", "quay")
        self.assert_all_ran(results)
        self.assertEqual([row["title"] for row in results["rows"] if row["quay"] is None], [])
        self.assertIn("pool_create + pool_destroy", results["printed"])

    def test_every_peer_that_is_built_runs(self) -> None:
        self.assert_all_ran(self.measure("--workload", "flood-4,round-trip,sleeps",
                                         "--adapter", str(QUAY_BENCH.parent / "driver-example")))


if __name__ == "__main__":
    unittest.main()
