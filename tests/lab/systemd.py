"""Both machines under systemd, with Caddy on the NAS. The worker also runs a second poller and a media server."""

import re
import time
from abc import abstractmethod

from tests.lab import manual
from tests.lab.guest import Guest, eventually
from tests.lab.home import BASE_URL, as_lines, together
from tests.lab.lan import ADDRESSES
from tests.lab.setup import Setup, Step

_SETTINGS = "/etc/roadie/.env"
_WORKERS_MEDIA_SERVER = f"http://{ADDRESSES['worker']}:8700"
# The media server gives a sleeping disk 15 s to wake.
_REFUSAL_SECONDS = 25


class Systemd(Setup):
    @abstractmethod
    def share(self) -> None: ...

    @abstractmethod
    def describe_the_mount(self) -> None: ...

    def steps_on_two_machines(self) -> list[Step]:
        return [self.fetch_again_what_is_open]

    def install(self) -> None:
        commands = manual.block("one-machine", "useradd")
        together(lambda: self.follow(self.nas, commands), lambda: self.follow(self.worker, commands))

    def start_the_nas(self) -> None:
        answers = {"ROADIE_SYNC_TOKEN": self.letsdj.token, "ROADIE_BASE_URL": BASE_URL}
        self._add_settings(self.nas, self.home.settings | answers)
        said = self.follow(self.nas, manual.block("one-machine", "/opt/roadie/bin/roadie init"))
        assert "roadie up" not in said, said
        self._start_caddy()

    def _start_caddy(self) -> None:
        self.home.lend_authority("/var/lib/caddy/.local/share")
        self.nas.run("sudo chown -R caddy /var/lib/caddy; sudo systemctl enable caddy")
        # `systemctl edit` wants a terminal.
        addition = manual.block("https", "[Service]").replace("https://karaoke.example.com", BASE_URL)
        self.nas.write("/etc/systemd/system/caddy.service.d/override.conf", addition)
        commands = manual.block("https", "systemctl edit caddy")
        self.follow(self.nas, commands.replace("systemctl edit caddy", "systemctl daemon-reload"))

    def add_the_worker(self) -> None:
        self.nas.run("sudo systemctl disable --now roadie-worker@{fetch,preview}; sudo systemctl enable redis-server")
        self.follow(self.nas, manual.block("several-machines", "requirepass"))
        together(self.share, self.describe_the_mount)
        main = dict(re.findall(r"^(\w+)=(.*)", self.nas.run(f"sudo cat {_SETTINGS}"), re.M))
        commands = manual.block("several-machines", "ROADIE_SYNC_TOKEN=...")
        commands = re.sub(r"(\w+)=\.\.\.", lambda blank: f"{blank[1]}={main[blank[1]]}", commands)
        self.follow(self.worker, commands.replace("\nEOF\n", f"\n{as_lines(self.home.settings)}EOF\n"))
        public = {name: main[name] for name in ("ROADIE_BASE_URL", "ROADIE_MEDIA_TOKEN")}
        self._add_settings(self.worker, public | {"ROADIE_BIND": "0.0.0.0:8700"})
        self.worker.run("sudo systemctl enable --now roadie-{poller,serve}")
        eventually(
            lambda: self.worker.succeeds(f"curl -sf {_WORKERS_MEDIA_SERVER}/healthz"), "its media server", every=10
        )

    def _add_settings(self, guest: Guest, settings: dict[str, str]) -> None:
        guest.run(f"sudo -u roadie sh -c 'umask 077; cat >> {_SETTINGS}'", as_lines(settings))

    def roadie(self, guest: Guest, arguments: str) -> str:
        command = manual.line("one-machine", "/opt/roadie/bin/roadie doctor")
        return self.follow(guest, command.replace("doctor", arguments), "/etc/roadie")

    def log_of(self, guest: Guest) -> str:
        return guest.run("sudo journalctl --unit 'roadie-*'")

    def fetch_workers_process(self) -> str:
        return self.worker.run("systemctl show --value --property MainPID roadie-worker@fetch").strip()

    def has_missed_the_share(self) -> bool:
        return self.worker.succeeds("sudo journalctl --boot --unit srv-roadie.mount --grep 'Failed to mount'")

    def turn_the_tunnel_on(self) -> None:
        self.worker.run("sudo systemctl stop 'roadie-*.service'")
        self.nas.run("sudo install /dev/stdin /usr/local/bin/cloudflared", self.home.cloudflared)
        self.nas.run(f"sudo systemctl stop caddy; sudo sed -i /ROADIE_BASE_URL/d {_SETTINGS}")
        self._add_settings(self.nas, {"ROADIE_TUNNEL": "cloudflare"})
        self.follow(self.nas, manual.line("one-machine", "systemctl restart"))

    def beside_the_tunnel(self, command: str) -> str:
        return self.nas.run(command)

    def remove_roadie(self) -> None:
        self.follow(self.nas, manual.block("looking-after", "rm -r"))

    def while_the_share_is_away(self) -> str:
        # The kernel may answer from its cache at first.
        eventually(lambda: not self.party.ask(self.song, server=_WORKERS_MEDIA_SERVER).ok, "a refusal", 120)
        started = time.monotonic()
        status = self.party.ask(self.song, server=_WORKERS_MEDIA_SERVER).status_code
        seconds = time.monotonic() - started
        assert status == 503, f"The worker's media server answered {status}."
        assert seconds < _REFUSAL_SECONDS, f"The worker's media server took {seconds:.0f} s to refuse."
        # A poller syncs every song when it starts.
        self.worker.run("sudo systemctl restart --no-block roadie-poller")
        return f"{super().while_the_share_is_away()}, the worker's media server said 503 in {seconds:.1f} s"

    def fetch_again_what_is_open(self) -> str:
        """SMB puts off deleting a file until its last reader has closed it."""
        self.party.wait_until_it_plays(self.song, _WORKERS_MEDIA_SERVER)
        file = self.worker.run(f"ls /srv/roadie/library/{self.song}.*.mp4").strip()
        self.worker.run(f"sudo systemd-run --unit reader --uid roadie sh -c 'exec sleep infinity < {file}'")
        self.worker.run(f"sudo readlink /proc/$(systemctl show --value -p MainPID reader)/fd/0 | grep -F {file}")
        self.letsdj.allow_replacement = True
        self.roadie(self.worker, f"library remove --yes {self.song}")
        eventually(lambda: self.song not in self.letsdj.tracks, "the removal")
        self.party.queue_and_play(self.song)
        self.letsdj.allow_replacement = False
        self.worker.run("sudo systemctl stop reader")
        time.sleep(10)  # The kernel tells the server of a close some seconds late.
        self.party.play(self.song)
        self.party.play(self.song, server=_WORKERS_MEDIA_SERVER)
        return "it outlived the reader of the removed copy"


class SystemdWithNfs(Systemd):
    def share(self) -> None:
        self.share_with_nfs()

    def describe_the_mount(self) -> None:
        self.follow(self.worker, manual.block("several-machines", "nfs-common"))

    def last_steps(self) -> list[Step]:
        return [self.back_up_and_restore, self.update]

    def back_up_and_restore(self) -> str:
        def as_root(words: str) -> None:
            commands = re.sub(r"^(?=\w)", "sudo ", manual.block("looking-after", words), flags=re.M)
            self.follow(self.nas, commands, "/etc/roadie")

        stop, start = re.findall(r"`(sudo systemctl .*?)`", manual.page("looking-after"))
        self.worker.run(stop)
        self.nas.run("sudo mkdir /mnt/backup")
        as_root("tar -cf")
        self.nas.run(f"{stop}; sudo find /srv/roadie {_SETTINGS} ! -path /srv/roadie -delete")
        as_root("tar -xf")
        self.nas.run(start)
        self.party.wait_until_it_plays(self.song)
        return self.roadie(self.nas, "library verify").strip()

    def update(self) -> None:
        self.update_with("pip install")
        self.wait_for_the_poller()
        self.party.wait_until_it_plays(self.song)


class SystemdWithSmb(Systemd):
    sharing_service = "smbd"
    _PASSWORD = "the-shares-password"

    def steps_on_one_machine(self) -> list[Step]:
        """They would be the same as with NFS."""
        return []

    def share(self) -> None:
        self.nas.run("sudo systemctl enable smbd")
        self.follow(self.nas, manual.block("several-machines", "smbpasswd"), typed=f"{self._PASSWORD}\n" * 2)

    def describe_the_mount(self) -> None:
        self.follow(self.worker, manual.block("several-machines", "cifs-utils").replace("PASSWORD", self._PASSWORD))

    def last_steps(self) -> list[Step]:
        return [self.switch_to_a_tunnel]
