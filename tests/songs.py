import subprocess
from contextlib import contextmanager

from roadie.model.tracks import Track
from roadie.preloads.lists import read_lines
from sandbox.cluster import wait_until
from sandbox.installation import ROADIE


def link(video_id):
    return f"https://youtu.be/{video_id}"


def start(installation, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(
        [*ROADIE, *arguments], cwd=installation.folder, env=installation.environment, text=True, **pipes
    )


def run(installation, *arguments, typed=""):
    with start(installation, *arguments) as process:
        try:
            out, err = process.communicate(typed, timeout=90)
        finally:
            process.kill()
    assert "Traceback" not in err
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)


def preload(services, *video_ids):
    return services.preloads.add(read_lines(map(link, video_ids)), "a test")


def finished(services, batch):
    wait_until(lambda: batch.id in services.preloads.finished_ids(), "the preloads to end", 90)
    return services.preloads.get(batch.id)


def shelve(services, external_id, title="A song", artist=None, size=1000):
    """A song whose video is only filler."""
    media = services.storage.root / "filler"
    media.write_bytes(bytes(size))
    return services.library.publish(Track(external_id, title, artist, 200), media)


@contextmanager
def unmounted(installation):
    away = installation.data_dir.with_name("away")
    installation.data_dir.rename(away)
    installation.data_dir.mkdir()
    try:
        yield
    finally:
        installation.data_dir.rmdir()  # Fails if anything was written to the bare mount point.
        away.rename(installation.data_dir)
