"""What every set-up is put through. Each step builds on those before it, and may say what it saw."""

import hashlib
import re
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

from tests.lab import manual
from tests.lab.guest import CommandFailed, Guest, eventually
from tests.lab.home import Home
from tests.lab.lan import PUBLIC_NAME
from tests.lab.party import Party
from tests.lab.tunnel import checksum_command

Step = Callable[[], str | None]

_OUTAGE_SECONDS = 60
_NEXT_VERSION = "99.0"


class Setup(ABC):
    """The NAS runs everything. Once the worker has joined, it alone downloads, so every song crosses the share."""

    sharing_service = "nfs-server"

    def __init__(self, home: Home) -> None:
        self.home, self.nas, self.worker, self.letsdj = home, home.nas, home.worker, home.letsdj
        self.party = Party(home)
        self.song = ""

    def steps(self) -> list[Step]:
        return [
            self.home.boot,
            self.install,
            self.start_the_nas,
            *self.steps_on_one_machine(),
            self.add_the_worker,
            self.sing,
            self.ask_the_doctor,
            self.kill_a_worker_in_mid_song,
            self.take_the_share_away,
            *self.steps_on_two_machines(),
            self.cut_the_power,
            self.sing,
            *self.last_steps(),
            self.leave,
            self.check_the_rules,
        ]

    def steps_on_one_machine(self) -> list[Step]:
        return [self.sing]

    def steps_on_two_machines(self) -> list[Step]:
        return []

    @abstractmethod
    def install(self) -> None: ...

    @abstractmethod
    def start_the_nas(self) -> None: ...

    @abstractmethod
    def add_the_worker(self) -> None: ...

    @abstractmethod
    def last_steps(self) -> list[Step]: ...

    @abstractmethod
    def roadie(self, guest: Guest, arguments: str) -> str:
        """Run one of the owner's commands."""

    @abstractmethod
    def log_of(self, guest: Guest) -> str: ...

    @abstractmethod
    def fetch_workers_process(self) -> str:
        """Its id, on the worker."""

    @abstractmethod
    def has_missed_the_share(self) -> bool:
        """Whether the worker has tried to mount it since booting, and failed."""

    @abstractmethod
    def turn_the_tunnel_on(self) -> None: ...

    @abstractmethod
    def beside_the_tunnel(self, command: str) -> str: ...

    @abstractmethod
    def remove_roadie(self) -> None: ...

    def follow(self, guest: Guest, commands: str, folder: str = "roadie", typed: str = "") -> str:
        """Run the manual's commands, by default in the clone."""
        return guest.run(f"cd {folder}\n{commands}", typed)

    def share_with_nfs(self) -> None:
        self.nas.run("sudo systemctl enable --now nfs-server")
        self.follow(self.nas, manual.block("several-machines", "exportfs"))

    def wait_for_the_poller(self) -> None:
        polls = len(self.letsdj.polls)
        eventually(lambda: self.letsdj.announcement and len(self.letsdj.polls) > polls, "the poller")

    def sing(self) -> str:
        self.song = self.party.sing()
        return "searched, previewed, fetched and played"

    def ask_the_doctor(self) -> str:
        report = self.roadie(self.nas, "doctor")
        return re.findall(r"\d+ passed, 0 failed.*", report)[0]

    def kill_a_worker_in_mid_song(self) -> str:
        youtube, song, process = self.home.youtube, self.party.new_song(), self.fetch_workers_process()
        full_speed, youtube.mbit = youtube.mbit, 0.15
        job = self.letsdj.fetch(song)
        eventually(lambda: youtube.stats[f"bytes:{song}"], "the download to start", every=0.5)
        self.worker.run(f"sudo kill -KILL {process}")
        assert job.outcome is None, "The song was in before the kill."
        youtube.mbit = full_speed
        self.party.done(job)
        self.party.play(song)
        assert self.fetch_workers_process() != process
        return ", ".join(job.phases)

    def take_the_share_away(self) -> str:
        song = self.party.new_song()
        self.nas.run(f"sudo systemctl stop {self.sharing_service}")
        back_at = time.monotonic() + _OUTAGE_SECONDS
        job = self.letsdj.fetch(song)
        seen = self.while_the_share_is_away()
        time.sleep(max(0, back_at - time.monotonic()))
        assert job.status != "done", "The song didn't need the share."
        self.nas.run(f"sudo systemctl start {self.sharing_service}")
        self.party.done(job)
        self.party.play(song)
        blamed = re.findall(r".*(?:damaged|library verify).*", self.log_of(self.worker) + self.log_of(self.nas))
        assert not blamed, f"The log blames healthy songs: {blamed}"
        return f"{seen}, and a song that was queued meanwhile came afterwards"

    def while_the_share_is_away(self) -> str:
        self.party.play(self.song)
        return "the NAS played on"

    def cut_the_power(self) -> str:
        """The worker is back first, and the router is slow to give the NAS its address."""
        self.save_logs()
        # Now and then a disk has made a file longer, but has not yet written its bytes. Here that always happens.
        tear = "sudo find /var/lib/{redis,docker/volumes} -name '*.incr.aof' -print -exec truncate -s +99 {} + || true"
        assert ".incr.aof" in self.nas.run(f"sudo pkill -STOP redis-server; {tear}")
        for guest in self.home.guests:
            guest.run("sync -f /")
        for guest in self.home.guests:
            guest.cut_power()
        self.worker.power_on()
        self.worker.wait_for_shell()
        eventually(self.has_missed_the_share, "the worker to miss the share")
        with self.home.lan.router_off():
            self.nas.power_on()
            eventually(lambda: self.nas.has_printed("Network Configuration"), "the NAS to boot")
            time.sleep(_OUTAGE_SECONDS)
        self.nas.wait_for_shell()
        self.wait_for_the_poller()
        self.party.wait_until_it_plays(self.song)
        return "the NAS came back after the worker"

    def switch_to_a_tunnel(self) -> str:
        checksum = hashlib.sha256(self.party.ask(self.song).content).hexdigest()
        self.letsdj.allow_changes = True
        self.turn_the_tunnel_on()
        eventually(lambda: ".trycloudflare.com" in self.letsdj.announcement["baseUrl"], "the tunnel's address")

        def through_the_tunnel() -> str:
            # With no public DNS here, the address is published untried, perhaps before the media server has started.
            with suppress(CommandFailed):
                return self.beside_the_tunnel(checksum_command(self.letsdj.media_url(self.song)))
            return ""

        assert checksum in eventually(through_the_tunnel, "a song to come through the tunnel", every=20)
        return "lets.dj was told its address, and a song came through it"

    def update_with(self, words: str) -> None:
        """The manual's block with these words must install a version that the clone doesn't have yet."""
        bump = f"""sed -i 's/^version = .*/version = "{_NEXT_VERSION}"/' pyproject.toml"""
        self.follow(self.nas, f"{bump}; git -c user.name=Lab -c user.email=lab@example.com commit -am Next", "upstream")
        self.follow(self.nas, manual.block("looking-after", "git pull") + manual.block("looking-after", words))
        assert _NEXT_VERSION in self.roadie(self.nas, "--version")

    def leave(self) -> str:
        listed = len(self.letsdj.tracks)
        assert listed
        self.letsdj.allow_replacement = True
        for command in manual.block("looking-after", "remove --all").splitlines():
            self.roadie(self.nas, command.removeprefix("roadie ") + " --yes" * ("remove" in command))
        eventually(lambda: not self.letsdj.tracks, "lets.dj to list no songs")
        self.save_logs()
        self.remove_roadie()
        assert not self.nas.succeeds("pgrep python"), "A role still runs."
        return f"lets.dj listed {listed} songs, and now none"

    def check_the_rules(self) -> str:
        assert not self.party.broken_rules(), self.party.broken_rules()
        names = set(re.findall(r"query\[\w+\] (\S+\.\S+)", self.home.lan.log.read_text()))
        outside = {name for name in names if not name.endswith((PUBLIC_NAME, ".arpa"))}
        assert not outside, f"Something looked for {outside}."
        return f"none broken in {len(self.letsdj.jobs)} jobs, and no outside name was looked up"

    def save_logs(self) -> None:
        for guest in self.home.guests:
            with suppress(CommandFailed, subprocess.TimeoutExpired):
                (self.home.folder / f"{guest.name}-journal.log").write_text(guest.run("sudo journalctl", seconds=120))
                if log := self.log_of(guest):
                    (self.home.folder / f"{guest.name}-roadie.log").write_text(log)
