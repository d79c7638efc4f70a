"""`python -m benchmarks.soak`."""

import argparse
import sys
from pathlib import Path

from benchmarks.soak.party import play

_MOST_SHOWN = 10


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description="Play a party full of faults.")
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1, help="decides the jobs, the cancellations and the faults")
    parser.add_argument("--log", type=Path, help="a file in which to keep the roles' log")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")

    result = play(arguments.jobs, arguments.seed, on_round=lambda line: print(line, file=sys.stderr))
    if arguments.log:
        arguments.log.write_text(result.log)
    endings = ", ".join(f"{count} {status}" for status, count in sorted(result.endings.items()))
    print(f"Seed {arguments.seed}: {arguments.jobs} jobs ({endings}), {result.faults} faults, {result.seconds:.0f} s")
    for name, found in result.findings.items():
        print(f"{name:<22}{len(found)}")
        for finding in found[:_MOST_SHOWN]:
            print(f"    {finding}")
    print("Memory (PSS)")
    for jobs, memory in result.memory.items():
        print(f"{jobs:>10,} jobs: {memory.total()} MB;", ", ".join(f"{role} {size}" for role, size in memory.items()))
    return int(any(result.findings.values()))


if __name__ == "__main__":
    sys.exit(main())
