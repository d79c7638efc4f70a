"""`roadie upgrade`'s test of a new yt-dlp: start a real runner on it. Nothing here uses the network."""

import sys
from contextlib import closing
from pathlib import Path

from packaging.version import Version

from roadie.model.failures import Cause, Failure
from roadie.settings.groups import Timings, WorkerSettings, load
from workers.runner.handle import Runner
from workers.sources.youtube import questions
from workers.sources.youtube.warm import warm_up


def main(state_dir: Path, expected: Version) -> None:
    """Print the JavaScript runtime, or exit with the reason as the last line."""
    with closing(Runner(load(WorkerSettings).ytdlp_args, load(Timings).stall_seconds, state_dir, warm_up)) as runner:
        runner.refresh()
        try:
            version, js_runtime = runner.call(questions.describe_tools)
        except Failure as failure:
            # A runner that crashed has printed its own reason.
            sys.exit(1 if failure.cause is Cause.CRASHED else str(failure))
    if Version(version).release != expected.release:
        sys.exit(f"the runner loaded yt-dlp {version} instead")
    if not js_runtime:
        sys.exit("it found no JavaScript runtime that works")
    print(js_runtime)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Version(sys.argv[2]))
