"""Both machines under Docker Compose, with Caddy and Prometheus on the NAS."""

import json
import re
import secrets
import shlex
import time

from tests.lab import manual
from tests.lab.dashboard import Lines, read_panels
from tests.lab.guest import Guest, eventually
from tests.lab.home import BASE_URL, as_lines, together
from tests.lab.image import CONTAINER_ROOT
from tests.lab.setup import Setup, Step

_PROMETHEUS = '["prometheus", "--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/prometheus"]'
# No image can be pulled. These are the Dockerfiles of their stand-ins, after the first line.
_STAND_INS = {
    "python": "",
    "redis": "WORKDIR /data\nCOPY --chmod=755 docker-entrypoint.sh /usr/local/bin/",
    "caddy": "ENV XDG_DATA_HOME=/data\nCOPY caddy /data/caddy",
    "prom/prometheus": f"ENTRYPOINT {_PROMETHEUS}",
    "grafana/grafana": "COPY --chmod=755 idle /run.sh",
    "cloudflare/cloudflared": "COPY --chmod=755 cloudflared /usr/local/bin/",
}
# Importing a gigabyte takes ten minutes here, so an empty image is imported, and the files are moved into it.
_IMPORT = f"""
tar -cT /dev/null | docker import -c 'ENV PATH=/usr/local/bin:/usr/bin:/usr/sbin' - debian-12
sudo mv {CONTAINER_ROOT}/* "$(docker inspect -f '{{{{.GraphDriver.Data.UpperDir}}}}' debian-12)"
"""


class Compose(Setup):
    def last_steps(self) -> list[Step]:
        return [self.check_health, self.read_the_dashboard, self.update_and_switch_to_a_tunnel]

    def install(self) -> None:
        self.home.lend_authority("images")
        together(lambda: self._make_images(self.nas), lambda: self._make_images(self.worker))

    def _make_images(self, guest: Guest) -> None:
        guest.run(f"sudo systemctl enable --now docker\n{_IMPORT}")
        # Docker's own health checks would take all of an emulated processor, so `check_health` runs them instead.
        guest.run("sed -i 's/interval: 30s/interval: 24h/' roadie/deploy/common.yaml")
        guest.write("images/idle", "#!/bin/sh\nexec sleep infinity\n")
        guest.write("images/docker-entrypoint.sh", '#!/bin/sh\nexec "$@"\n')
        guest.write("images/cloudflared", self.home.cloudflared)
        for image in manual.images_named_in("deploy/Dockerfile", *["deploy/compose.yaml"] * (guest is self.nas)):
            if lines := _STAND_INS[image.partition(":")[0]]:
                guest.run(f"DOCKER_BUILDKIT=1 docker build -q -t {image} -f - images", f"FROM debian-12\n{lines}\n")
            else:
                guest.run(f"docker tag debian-12 {image}")

    def start_the_nas(self) -> None:
        self._password = secrets.token_hex(24)
        settings = {"ROADIE_DATA_DIR": "/srv/roadie", "ROADIE_BASE_URL": BASE_URL, "REDIS_PASSWORD": self._password}
        settings |= {name: secrets.token_hex(24) for name in ("ROADIE_MEDIA_TOKEN", "GRAFANA_PASSWORD")}
        example = self._example() + manual.block("several-machines", "REDIS_LAN_ADDRESS")
        said = self._follow_with_editor(self.nas, manual.block("one-machine", "$EDITOR"), example, settings)
        assert "roadie up" not in said, said

    def add_the_worker(self) -> None:
        self._compose(self.nas, "rm --stop --force fetch preview")
        self.share_with_nfs()
        common, heading, own = self._example().partition("# --- A worker-only machine")
        example = common + heading + re.sub(r"^#(?=\w+=)", "", own, flags=re.M).replace("PASSWORD", self._password)
        commands = manual.block("several-machines", "$EDITOR")
        self._follow_with_editor(self.worker, commands, example, {"SEARCH_WORKERS": "0"})
        for guest in self.home.guests:
            self.follow(guest, manual.block("several-machines", "compose-roadie"), "roadie/deploy")

    def _example(self) -> str:
        return (manual.CHECKOUT / "deploy/env.example").read_text()

    def _follow_with_editor(self, guest: Guest, commands: str, example: str, settings: dict[str, str]) -> str:
        settings = settings | self.home.settings | {"ROADIE_SYNC_TOKEN": self.letsdj.token}
        untouched = [line for line in example.splitlines(keepends=True) if line.partition("=")[0] not in settings]
        guest.write("edited", "".join(untouched) + as_lines(settings))
        return self.follow(guest, f'EDITOR="cp $HOME/edited"\n{commands}')

    def _compose(self, guest: Guest, arguments: str) -> str:
        return self.follow(guest, f"docker compose {arguments}", "roadie/deploy")

    def roadie(self, guest: Guest, arguments: str) -> str:
        command = manual.line("one-machine", "exec serve roadie doctor")
        return self.follow(guest, command.replace("doctor", arguments), "roadie/deploy")

    def log_of(self, guest: Guest) -> str:
        return self._compose(guest, "logs --no-color")

    def fetch_workers_process(self) -> str:
        return self.worker.run("docker inspect -f '{{.State.Pid}}' roadie-fetch-1").strip()

    def has_missed_the_share(self) -> bool:
        return self.worker.succeeds("sudo journalctl --boot --grep 'failed to mount local volume'")

    def turn_the_tunnel_on(self) -> None:
        self._compose(self.worker, "stop")
        self._compose(self.nas, "stop caddy prometheus grafana")
        edit = "s/^#ROADIE_TUNNEL/ROADIE_TUNNEL/; s/^\\(ROADIE_BASE_URL\\|COMPOSE_PROFILES\\)=.*/\\1=/"
        self.follow(self.nas, f"sed -i '{edit}' .env", "roadie/deploy")
        self.update_with("--build")

    def beside_the_tunnel(self, command: str) -> str:
        return self._compose(self.nas, f"exec tunnel {command}")

    def update_and_switch_to_a_tunnel(self) -> str:
        """At once, since either makes every container anew."""
        return self.switch_to_a_tunnel()

    def remove_roadie(self) -> None:
        command = re.findall(r"`(docker compose .*down.*?)`", manual.page("looking-after"))[0]
        self.follow(self.nas, command, "roadie/deploy")
        assert not self.nas.run("docker ps --all --quiet; docker volume ls --quiet"), "Something is left."

    def check_health(self) -> str:
        checked = 0
        for guest in self.home.guests:
            for container in json.loads(guest.run("docker inspect $(docker ps --all --quiet)")):
                assert container["State"]["Running"], f"{container['Name']} is not running."
                match container["Config"].get("Healthcheck", {}).get("Test"):
                    case ["CMD", *command]:
                        guest.run(shlex.join(["docker", "exec", container["Name"], *command]))
                        checked += 1
        return f"every container runs, and {checked} roles pass their checks"

    def read_the_dashboard(self) -> str:
        """Its panels must show what the steps before this one did."""

        def when_all_is_well() -> dict[str, Lines] | None:
            panels = read_panels(self.nas, int(time.monotonic() - self.letsdj.polls[0].at))
            return panels if panels["Party"]["party"][-1][1] == 1 else None

        panels = eventually(when_all_is_well, "the dashboard to say OK", every=20)
        (self.home.folder / "panels.json").write_text(json.dumps(panels))
        # The lab has no forum.
        empty = {title for title, lines in panels.items() if not lines} - {"Forum role"}
        assert not empty, f"These panels are empty: {empty}"
        (answer,) = panels["Can a guest search, queue and play?"]
        assert answer.startswith("Guests can search, queue and play."), answer
        stored = sum(map(int, self.nas.run("stat -c %s /srv/roadie/library/*.mp4").split()))
        assert panels["Disk"]["library"][-1][1] == stored
        for title, legend in [
            ("Slots", "fetch busy"),
            ("Jobs in five minutes", "fetch done"),
            ("Retries and expired leases in five minutes", "fetch expired leases"),
            ("Traffic", "downloaded fetch"),
            ("Traffic", "served song"),
        ]:
            assert any(value for _, value in panels[title][legend]), f"{title} never showed {legend}."
        return f"{len(panels)} panels, saved in panels.json"
