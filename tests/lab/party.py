"""The guests at the party, who see only lets.dj and the addresses that it gives them."""

import json
import subprocess

import requests

from sandbox.letsdj import Job
from sandbox.youtube import catalogue
from tests.lab.guest import PATIENCE, eventually
from tests.lab.home import SONG_SECONDS, Home

_ANSWER_SECONDS = 60
# An emulated machine can't keep time.
_RULES_OF_PACE = ("too frequent", "silence")


class Party:
    def __init__(self, home: Home) -> None:
        self._home, self._letsdj = home, home.letsdj
        self._unsung = iter(catalogue.SONGS)

    def new_song(self) -> str:
        return next(self._unsung).id()

    def sing(self) -> str:
        """Search for a new song, preview it, queue it and play it."""
        song = next(self._unsung)
        found = self._letsdj.candidates(self.done(self._letsdj.search(song.request)))
        assert found, f"The search for {song.request} found nothing."
        song_id = found[0]["externalId"]
        assert song_id in song.ids, f"The search for {song.request} gave {found[0]}."
        self.done(self._letsdj.preview(song_id))
        self.play(song_id, preview=True)
        self.queue_and_play(song_id)
        return song_id

    def queue_and_play(self, song_id: str) -> None:
        self.done(self._letsdj.fetch(song_id))
        self.play(song_id)

    def done(self, job: Job) -> Job:
        outcome = job.wait(PATIENCE)
        assert outcome["state"] == "done", f"{job} failed: {outcome}"
        return job

    def play(self, song_id: str, *, preview: bool = False, server: str = "") -> None:
        """Decode all of it, and seek in it."""
        assert preview or song_id in self._letsdj.tracks, f"lets.dj doesn't list {song_id}."
        whole = self.ask(song_id, preview=preview, server=server)
        assert whole.status_code == 200, f"{song_id} answered {whole.status_code}: {whole.text}"
        file = self._home.folder / "played.mp4"
        file.write_bytes(whole.content)
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-xerror", "-i", file, "-f", "null", "-"], check=True)
        probe = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", file]
        found = json.loads(subprocess.run(probe, check=True, capture_output=True).stdout)
        assert sorted(stream["codec_name"] for stream in found["streams"]) == ["aac", "h264"], found
        assert preview or abs(float(found["format"]["duration"]) - SONG_SECONDS) < 1, found
        part = self.ask(song_id, preview=preview, server=server, Range="bytes=100-199")
        assert (part.status_code, part.content) == (206, whole.content[100:200]), "A player can't seek."

    def ask(self, song_id: str, *, preview: bool = False, server: str = "", **headers: str) -> requests.Response:
        """At the announced address, unless `server` names another."""
        url = self._letsdj.media_url(song_id, preview)
        if server:
            url = server + url[url.index("/media/") :]
        with requests.Session() as session:
            session.trust_env = False
            return session.get(url, headers=headers, verify=self._home.authority, timeout=_ANSWER_SECONDS)

    def wait_until_it_plays(self, song_id: str, server: str = "") -> None:
        def answers() -> bool:
            try:
                return self.ask(song_id, server=server, Range="bytes=0-0").ok
            except requests.RequestException:
                return False

        eventually(answers, f"{song_id} to play at {server or 'the public address'}")
        self.play(song_id, server=server)

    def broken_rules(self) -> list[str]:
        return [str(each) for each in self._letsdj.violations if each.rule not in _RULES_OF_PACE]
