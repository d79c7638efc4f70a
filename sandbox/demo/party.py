"""One room's search, preview and queue, as the party page shows them."""

from sandbox.letsdj import Job, LetsDj
from sandbox.letsdj.jobs import Json

ROOM = "demo"


class Party:
    def __init__(self, letsdj: LetsDj) -> None:
        self._letsdj = letsdj
        self._search: Job | None = None
        self._preview: Job | None = None
        self._queue: list[Job] = []
        self._songs: dict[str, Json] = {}

    def search(self, term: str) -> None:
        with self._letsdj.together():
            if self._search:
                self._letsdj.cancel(self._search)
            self._search = self._letsdj.search(term)

    def preview(self, external_id: str) -> None:
        with self._letsdj.together():
            if self._preview:
                self._letsdj.cancel(self._preview)
            self._preview = self._letsdj.preview(external_id, room=ROOM)

    def add(self, external_id: str) -> None:
        with self._letsdj.together():
            position = self._queue[-1].payload["position"] + 1 if self._queue else 1
            self._queue.append(self._letsdj.fetch(external_id, position, room=ROOM))

    def remove(self, job_id: str) -> None:
        with self._letsdj.together():
            for job in [job for job in self._queue if job.id == job_id]:
                self._letsdj.cancel(job)
                self._queue.remove(job)

    def view(self) -> Json:
        with self._letsdj.together():
            return {
                "search": self._search and self._search_view(self._search),
                "preview": self._preview and self._song_view(self._preview),
                "queue": [self._song_view(job) for job in self._queue],
                "violations": [str(each) for each in self._letsdj.violations],
            }

    def _search_view(self, job: Job) -> Json:
        # lets.dj hides library songs here because it lists them elsewhere. This page has only the one list.
        results = (job.outcome or {}).get("results", [])
        self._songs |= {song["externalId"]: song for song in results}
        return _progress(job) | {"results": results}

    def _song_view(self, job: Job) -> Json:
        external_id = job.payload["externalId"]
        url = self._letsdj.media_url(external_id, preview=job.kind == "preview") if job.status == "done" else None
        return _progress(job) | {"song": self._songs.get(external_id, {"title": external_id}), "url": url}


def _progress(job: Job) -> Json:
    latest = next((report.body for report in reversed(job.reports) if "phase" in report.body), {})
    return {
        "id": job.id,
        "status": job.status,
        "phase": latest.get("phase"),
        "percent": latest.get("percent"),
        "error": (job.outcome or {}).get("error"),
    }
