"""`roadie voice install`, against a stand-in for the model's publisher."""

import hashlib
import io
import os
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from roadie.host import voice_model
from roadie.host.voice_model import Archive
from roadie.settings.groups import SettingsError
from sandbox.serving import Handler, Server
from sandbox.voice import write_model
from tests.support import run_here


@pytest.fixture
def publisher(processes, tmp_path, monkeypatch):
    """Like the real one, it sends the download on to another address."""
    write_model(tmp_path / "model")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:bz2") as archive:
        archive.add(tmp_path / "model", "sherpa-onnx-spleeter-2stems-fp16")
    site = SimpleNamespace(content=packed.getvalue(), status=200, downloads=0)

    class Download(Handler):
        def do_GET(self):  # noqa: N802
            if self.path == "/release":
                self.send(302, b"", {"Location": "/asset"})
            else:
                site.downloads += 1
                self.send(site.status, site.content)

    (server := Server("127.0.0.1", 0, Download)).start()
    digest = hashlib.sha256(site.content).hexdigest()
    monkeypatch.setattr(
        voice_model, "DEFAULT", Archive(url=f"{server.url}/release", size=len(site.content), sha256=digest)
    )
    yield site
    server.stop()


def install(**variables):
    return run_here(SimpleNamespace(environment=dict(os.environ)), "voice", "install", **variables)


def test_the_model_is_downloaded_once_and_tried(publisher):
    result = install()
    assert (result.exit_code, "four-minute song takes about" in result.stdout) == (0, True), result.output
    assert [it.name for it in voice_model.find().files] == ["vocals.tiny.onnx", "accompaniment.tiny.onnx"]

    voice_model.find().files[0].write_text("damaged")
    result = install()
    assert (result.exit_code, publisher.downloads) == (1, 1)
    assert "doesn't work" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("change", "said"), [({"content": b"<html>" * 100_000}, "not the model"), ({"status": 404}, "can't be downloaded")]
)
def test_a_bad_download_leaves_nothing(publisher, change, said):
    vars(publisher).update(change)
    result = install()
    assert (result.exit_code, said in result.stderr) == (1, True)
    assert list(Path(os.environ["ROADIE_STATE_DIR"]).iterdir()) == []


@pytest.mark.parametrize("names", [[], ["vocals.onnx"], ["one.onnx", "another.onnx"]])
def test_a_folder_without_one_whole_model_is_a_wrong_setting(names, tmp_path, monkeypatch):
    for name in names:
        (tmp_path / name).touch()
    monkeypatch.setenv("ROADIE_VOICE_MODEL", str(tmp_path))
    with pytest.raises(SettingsError, match="ROADIE_VOICE_MODEL is wrong"):
        voice_model.find()
