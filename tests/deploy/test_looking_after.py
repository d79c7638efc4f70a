"""The commands of docs/looking-after.md, as they are written there."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from dotenv import set_key

from sandbox.cluster import wait_until
from tests.lab import manual
from tests.support import DONE, PATIENCE

KEPT, NEWER = "backed_up__", "newer______"


@pytest.fixture
def follow(tmp_path):
    def run(cluster, words, typed=""):
        commands = manual.block("looking-after", words)
        commands = commands.replace("/mnt/backup", str(tmp_path)).replace("/srv/roadie", str(cluster.data_dir))
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        options = {"cwd": cluster.folder, "env": cluster.environment | path, "input": typed, "timeout": PATIENCE}
        subprocess.run(["bash", "-ec", commands], text=True, check=True, **options)

    return run


def plays(letsdj, song):
    return requests.get(letsdj.media_url(song), timeout=PATIENCE).ok


def test_a_backup_moves_to_another_machine_and_leaving_clears_letsdj(make_cluster, letsdj, youtube, roadie, follow):
    letsdj.allow_changes = letsdj.allow_replacement = True
    old = make_cluster().run_roles("fetch")
    assert letsdj.fetch(KEPT).wait(PATIENCE) == DONE
    follow(old, "tar -cf")
    assert letsdj.fetch(NEWER).wait(PATIENCE) == DONE
    token, downloads = letsdj.announcement["mediaToken"], youtube.stats[f"bytes:{KEPT}"]
    old.stop()

    new = make_cluster()
    shutil.rmtree(new.data_dir)
    (new.folder / ".env").unlink()
    follow(new, "tar -xf")
    for name in ("ROADIE_DATA_DIR", "ROADIE_BASE_URL"):
        set_key(new.folder / ".env", name, new.environment[name])
    new.init()
    new.run_roles("fetch", "serve")
    wait_until(lambda: letsdj.announcement["baseUrl"] == new.base_url, "the new address")
    assert letsdj.announcement["mediaToken"] == token
    assert plays(letsdj, KEPT)
    assert youtube.stats[f"bytes:{KEPT}"] == downloads
    assert "1 song: none damaged" in roadie(new, "library", "verify").stdout
    wait_until(lambda: plays(letsdj, NEWER), "the song that the backup lacks")

    follow(new, "remove --all", typed="y\n")
    wait_until(lambda: not letsdj.tracks, "lets.dj to list no songs")
    wait_until(lambda: not any((new.data_dir / "library").iterdir()), "the files to go")
    assert letsdj.violations == []
