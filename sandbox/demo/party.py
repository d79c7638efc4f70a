"""One room's queue, and each device's own search and preview, as the party page shows them."""

from sandbox.letsdj import Job, LetsDj
from sandbox.letsdj.jobs import Json

ROOM = "demo"


class Party:
    def __init__(self, letsdj: LetsDj) -> None:
        self._letsdj = letsdj
        self._searches: dict[str, Job] = {}
        self._previews: dict[str, Job] = {}
        self._queue: list[Job] = []
        self._songs: dict[str, Json] = {}

    def search(self, device: str, term: str) -> None:
        with self._letsdj.together():
            if earlier := self._searches.get(device):
                self._letsdj.cancel(earlier)
            self._searches[device] = self._letsdj.search(term)

    def preview(self, device: str, external_id: str) -> None:
        with self._letsdj.together():
            if earlier := self._previews.pop(device, None):
                self._letsdj.cancel(earlier)
            self._previews[device] = self._letsdj.preview(external_id, room=ROOM)

    def add(self, external_id: str) -> None:
        """A song is in the queue once. Asking again replaces one that failed or was removed."""
        with self._letsdj.together():
            same = [job for job in self._queue if job.payload["externalId"] == external_id]
            if any(self._status(job) in ("waiting", "claimed", "done") for job in same):
                return
            position = self._queue[-1].payload["position"] + 1 if self._queue else 1
            added = self._letsdj.fetch(external_id, position, room=ROOM)
            self._queue = [*(job for job in self._queue if job not in same), added]

    def remove(self, job_id: str) -> None:
        with self._letsdj.together():
            for job in [job for job in self._queue if job.id == job_id]:
                self._letsdj.cancel(job)
                self._queue.remove(job)

    def view(self, device: str) -> Json:
        with self._letsdj.together():
            search, preview = self._searches.get(device), self._previews.get(device)
            return {
                "search": search and self._search_view(search),
                "preview": preview and self._song_view(preview),
                "queue": [self._song_view(job) for job in self._queue],
                # The owner has the console, and a removal there rightly replaces the catalogue.
                "violations": [str(each) for each in self._letsdj.violations if each.rule != "replacement"],
            }

    def _search_view(self, job: Job) -> Json:
        # lets.dj hides library songs here because it lists them elsewhere. This page has only the one list.
        results = (job.outcome or {}).get("results", [])
        self._songs |= {song["externalId"]: song for song in results}
        return _progress(job) | {"results": [self._song(song["externalId"]) for song in results]}

    def _song_view(self, job: Job) -> Json:
        external_id, status = job.payload["externalId"], self._status(job)
        url = self._letsdj.media_url(external_id, preview=job.kind == "preview") if status == "done" else None
        return _progress(job) | {"status": status, "song": self._song(external_id), "url": url}

    def _song(self, external_id: str) -> Json:
        """The catalogue's name outranks a search's, because the owner may have corrected it."""
        if track := self._letsdj.tracks.get(external_id):
            self._songs[external_id] = track
        return self._songs.get(external_id, {"externalId": external_id, "title": external_id})

    def _status(self, job: Job) -> str:
        was_fetched = job.kind == "fetch" and job.status == "done"
        return "removed" if was_fetched and job.payload["externalId"] not in self._letsdj.tracks else job.status


def _progress(job: Job) -> Json:
    latest = next((report.body for report in reversed(job.reports) if "phase" in report.body), {})
    return {
        "id": job.id,
        "status": job.status,
        "phase": latest.get("phase"),
        "percent": latest.get("percent"),
        "error": (job.outcome or {}).get("error"),
    }
