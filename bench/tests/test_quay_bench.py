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

from quaybench import plan, publish, tables  # noqa: E402
from quaybench.drivers import Metrics  # noqa: E402
from quaybench.peers import PEERS  # noqa: E402
from quaybench.results import Outcome, Results, Verdict  # noqa: E402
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


class RealWork(BenchTest):
    @staticmethod
    def drive(driver: str, *words: str) -> subprocess.CompletedProcess[str]:
        return run(*words, "time=5000000", program=QUAY_BENCH.parent / f"driver-{driver}")

    def metrics(self, driver: str, *words: str) -> Any:
        done = self.drive(driver, *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def test_blocks_come_out_in_the_same_order_from_any_pool(self) -> None:
        work = ("compress", "blocks=40", "window=8")
        self.assertEqual(self.metrics("quay", *work)["checksum"],
                         self.metrics("example", *work, "max_threads=1")["checksum"])

    def test_peaks_count_the_pools_threads_and_their_memory(self) -> None:
        metrics = self.metrics("example", "compute", "max_threads=1", "bytes=20000000")
        self.assertEqual((metrics["threads"], metrics["at_once"]), (1, 1))
        self.assertGreater(metrics["memory"], 20_000_000)

    def test_a_server_sheds_past_its_bound_with_any_pool(self) -> None:
        # Some thirty requests arrive while the first three sleep.
        work = ("server", "cpus=1", "load_percent=10", "long_percent=0", "blocking_percent=100",
                "sleep=500000000", "max_threads=3", "in_flight=3", "deadline=1")
        for driver in "quay", "example":
            with self.subTest(driver):
                metrics = self.metrics(driver, *work)
                self.assertGreater(metrics["shed"], 0)
                self.assertEqual(metrics["in_time"], 0)

    def test_bad_options_are_named(self) -> None:
        with tempfile.TemporaryDirectory() as empty:
            for words, named in ((("feed", "per_second=0"), "per_second"), (("compute", "jobs=many"), "jobs"),
                                 (("compute", "pools=17"), "pools"), (("waiters",), "max_threads"),
                                 (("server", "long_percent=95"), "long_percent"),
                                 (("compress", f"root={empty}"), empty),
                                 (("walk", f"root={empty}/no"), empty), (("queens", "queens=15"), "queens"),
                                 (("loop", "items=0"), "items"), (("ticks_distant", "timers=0"), "timers")):
                with self.subTest(words):
                    done = self.drive("quay", *words)
                    self.assertEqual(done.returncode, 1)
                    self.assertIn(named, done.stderr)


class Verdicts(unittest.TestCase):
    @staticmethod
    def judge(name: str, *runs: tuple[str, list[Metrics]]) -> list[Verdict]:
        [workload] = plan.choose_workloads([name])
        entries = [Entry(workload, PEERS[peer], runs=[{"p99": 1} | run for run in metrics])
                   for peer, metrics in runs]
        return Results([workload], entries, [], 1, 1).verdicts((workload,))

    def test_the_rival_is_the_best_median_of_any_pool_size(self) -> None:
        def rates(*values: float) -> list[Metrics]:
            return [{"rate": value} for value in values]

        for quay, outcome in ((40, Outcome.MET), (39, Outcome.FLOOR_HELD), (24, Outcome.FLOOR_HELD),
                              (23, Outcome.FLOOR_MISSED)):
            [verdict] = self.judge("chains", ("quay", rates(1, quay, 900)), ("tbb", rates(5, 5, 500)),
                                   ("asio", rates(9, 9, 9)), ("asio", rates(30, 20, 2)))
            self.assertEqual((verdict.rival_value, verdict.ratio, verdict.outcome), (20, quay / 20, outcome))

    def test_spinning_and_sleeping_rivals_meet_their_like(self) -> None:
        spinning, sleeping, _, cpu = self.judge(
            "paced-10k", ("quay", [{"p50": 21000, "cpu": 0.6}]), ("quay-spin", [{"p50": 50, "cpu": 1}]),
            ("tbb", [{"p50": 500, "cpu": 1}]), ("glib", [{"p50": 20000, "cpu": 0.1}]),
            ("jetty", [{"p50": 25000, "cpu": 0.05}]))
        self.assertEqual([(verdict.rival_value, verdict.outcome) for verdict in (spinning, sleeping, cpu)],
                         [(500, Outcome.MET), (20, Outcome.FLOOR_HELD), (0.1, Outcome.FLOOR_MISSED)])

    def test_level_is_within_three_percent_on_the_worse_side(self) -> None:
        for name, key, quay, outcome in (
                ("burst", "p50", 102, Outcome.FLOOR_HELD), ("burst", "p50", 104, Outcome.FLOOR_MISSED),
                ("flood-1us", "rate", 98, Outcome.FLOOR_HELD),
                ("flood-1us", "rate", 96, Outcome.FLOOR_MISSED)):
            verdicts = self.judge(name, ("quay", [{key: quay}]), ("mutex", [{key: 100}]))
            self.assertEqual(verdicts[0].outcome, outcome, (name, quay))

    def test_a_limit_and_a_ratio_are_judged_apart(self) -> None:
        for quay, rival, outcome in ((90, 5000, Outcome.MET), (400, 5000, Outcome.FLOOR_HELD),
                                     (90, 500, Outcome.FLOOR_MISSED), (400, None, Outcome.MISSED)):
            rivals = [("glib", [{"p99": rival * 1e3}])] if rival else []
            verdicts = self.judge("feed-sleepers", ("quay", [{"p99": quay * 1e3}]), *rivals)
            self.assertEqual(verdicts[0].outcome, outcome, (quay, rival))

    def test_only_a_pool_that_cannot_grow_is_tried_at_every_size(self) -> None:
        [server] = plan.choose_workloads(["server-85"])
        self.assertEqual(server.sizes(PEERS["glib"]), [(8, 200)])
        self.assertLessEqual({(4, 4), (16, 16), (200, 200)}, set(server.sizes(PEERS["mutex"])))

    def test_real_work_shows_the_costs_of_the_fastest_size(self) -> None:
        [mixed] = plan.choose_workloads(["mixed"])
        entries = [Entry(mixed, PEERS[peer], size,
                         [{"elapsed": ms * 1e6, "p99": 7e3, "cpu": 2, "threads": count,
                           "memory": count * 1e6}])
                   for peer, size, ms, count in (("quay", None, 500, 20), ("mutex", (4, 4), 900, 4),
                                                 ("mutex", (16, 16), 400, 16))]
        lines = tables.real_work(Results([mixed], entries, [], 1, 1)).splitlines()[2:]
        self.assertEqual([[cell.strip() for cell in line.split("|")[2:-1]] for line in lines],
                         [["Quay", "500 ms", "7", "2", "20", "20"],
                          ["mutex pool, 16", "400 ms", "7", "2", "16", "16"]])


class Publishing(unittest.TestCase):
    @staticmethod
    def results(name: str, rounds: int = 5, missing: tuple[str, ...] = ()) -> Results:
        workloads = plan.choose_workloads([name])
        entries = [Entry(workload, PEERS["quay"], runs=[{"now": 21}]) for workload in workloads]
        return Results(workloads, entries, [PEERS[peer] for peer in missing], rounds, 1)

    def test_only_a_whole_and_fair_run_is_published(self) -> None:
        publish.check(self.results("all"), filtered=False)
        publish.check(self.results("all", missing=("taskflow", "openmp")), filtered=False)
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

    def test_the_fixed_section_begins_with_real_work(self) -> None:
        workloads = plan.choose_workloads(["walk"])
        entries = [Entry(workloads[0], PEERS["quay"], runs=[{"walk": 5e6}])]
        section = publish.SECTIONS["fixed"](Results(workloads, entries, [], 5, 1))
        self.assertRegex(section[0], r"^\| real work")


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
        real = [workload.name for workload in plan.SETS["real"]]
        for entry in results["entries"]:
            if entry["workload"] in real:
                self.assertLessEqual({"cpu", "threads", "memory"}, set(entry["runs"][0]), entry)

    def test_every_peer_that_is_built_runs(self) -> None:
        self.assert_all_ran(self.measure("--workload", "flood-4,round-trip,sleeps",
                                         "--workload", "feed-strands-100k,walk,waiters",
                                         "--workload", "fan-out,n-queens,loop-1ms,loop-1ms-skewed",
                                         "--adapter", str(QUAY_BENCH.parent / "driver-example")))


if __name__ == "__main__":
    unittest.main()
