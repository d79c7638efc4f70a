"""Ways to get songs into a library, and to take its disk away."""

import time
from contextlib import contextmanager

from roadie.model import purposes
from roadie.model.jobs import Job
from roadie.model.tracks import Track
from roadie.preloads.lists import read_lines
from sandbox.cluster import wait_until


def link(video_id):
    return f"https://youtu.be/{video_id}"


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


def running_fetches(services):
    return {work.subject: work for work in services.board.overview().works if work.state == "running"}


def downloading(services, video_id):
    def is_downloading():
        work = running_fetches(services).get(video_id)
        return work and work.phase == "downloading"

    wait_until(is_downloading, f"{video_id} to be downloading")


def prefetch_of(external_id):
    return Job(purposes.PREFETCH, external_id, -time.time(), f"prefetch-{external_id}", 600)
