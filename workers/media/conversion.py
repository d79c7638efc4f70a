"""Long ffmpeg runs, which tell how far they are and stand still while more urgent work has the processor."""

import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile

from workers.media.ffmpeg import QUIETLY, Program, seconds_written, started
from workers.runner.messages import Converted
from workers.runner.toolbox import Toolbox

_LOOK_SECONDS = 0.1

Arguments = tuple[str | Path, ...]


def convert(tools: Toolbox, seconds: float, *runs: Arguments, share: range = range(100)) -> None:
    """Run ffmpeg once for each of `runs`, side by side. Each writes `seconds`, and all cover `share` of the percent."""
    with ExitStack() as stack:
        logs = [stack.enter_context(NamedTemporaryFile("r")) for _ in runs]
        programs = [
            stack.enter_context(started(*QUIETLY, "-progress", log.name, "-stats_period", "0.2", *arguments))
            for log, arguments in zip(logs, runs, strict=True)
        ]
        positions = [0.0] * len(runs)
        while running := [it for it in programs if it.process.poll() is None]:
            try:
                running[0].process.wait(_LOOK_SECONDS)
            except subprocess.TimeoutExpired:
                for place, log in enumerate(logs):
                    positions[place] = max(positions[place], seconds_written(log.read()))
                tools.tell(Converted(share.start + int(len(share) * min(min(positions) / seconds, 1))))
                obey_gate(tools, running)
            if any(it.process.returncode for it in programs):
                break
        for program in sorted(programs, key=lambda it: not it.process.returncode):
            program.finish()


def obey_gate(tools: Toolbox, programs: list[Program]) -> None:
    # From here rather than the slot: a runner that was stopped too could not end them if its worker died.
    for program in programs:
        program.process.send_signal(signal.SIGCONT if tools.gate.is_set() else signal.SIGSTOP)
