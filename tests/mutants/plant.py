"""Plants faults in a copy of the sources, one at a time, and runs checks on each until one fails."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

FEW_SCHEDULES = 50_000
MANY_SCHEDULES = 2_000_000
CHECK_SECONDS = 1200


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=CHECK_SECONDS)


def build_target(build, target):
    result = run("ninja", "-C", build, target)
    if result.returncode:
        sys.exit(f"{target} does not build:\n{result.stdout}")
    return build / target


def simulator(build, schedules):
    result = run(build_target(build, "tests/sim/sim"), "--count", str(schedules))
    if result.returncode == 0:
        return None
    found = re.search(r"FAILED: ([^\n]*).*--scenario (\S+) --first (\d+)", result.stdout, re.DOTALL)
    if not found:
        sys.exit(f"The simulator itself failed:\n{result.stdout}{result.stderr}")
    return f"simulator, seed {found[3]} ({found[2]}): {found[1]}"


def pool_tests(build):
    result = run(build_target(build, "tests/pool/pool"), "--fail-fast")
    found = re.search(r"^\[FAIL\] (\S+):", result.stderr, re.MULTILINE)
    return found and f"tests/pool: {found[1]}"


def catcher(build):
    """The cheap checks first."""
    return simulator(build, FEW_SCHEDULES) or pool_tests(build) or simulator(build, MANY_SCHEDULES)


def mutated(text, name, fault):
    pattern = r"\s+".join(map(re.escape, fault["old"].split()))
    text, count = re.subn(pattern, lambda _: fault["new"], text)
    if count != 1:
        sys.exit(f"{name} no longer fits: its text occurs {count} times in src/{fault['file']}.")
    return text


def main(tree, build, *names):
    sources, build = Path(tree) / "src", Path(build)
    faults = tomllib.loads(Path(__file__).with_name("faults.toml").read_text())
    names = [name.strip().lower() for name in names] or list(faults)
    for name in names:
        if name not in faults:
            print(f"Unknown fault '{name}'. There are: {', '.join(faults)}", file=sys.stderr)
            return 2
        mutated((sources / faults[name]["file"]).read_text(), name, faults[name])
    if failure := simulator(build, FEW_SCHEDULES):
        sys.exit(f"A check fails with no fault planted: {failure}")

    survivors = 0
    for name in names:
        path = sources / faults[name]["file"]
        original = path.read_text()
        try:
            path.write_text(mutated(original, name, faults[name]))
            verdict = catcher(build)
        finally:
            path.write_text(original)
        print(f"{name:26}{verdict or 'SURVIVED: ' + faults[name]['fault']}", flush=True)
        survivors += not verdict
    print(f"{len(names) - survivors} of {len(names)} faults were caught.")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
