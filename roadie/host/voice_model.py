"""The model that tells a voice from its backing: where this machine has it, and how the default one is installed."""

import hashlib
import re
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from roadie.base import Trouble
from roadie.base.files import flush
from roadie.settings.groups import MachineSettings, SettingsError, VoiceSettings, load

_STEMS = ("vocals", "accompaniment")
# These UVR models give the backing where the others give the voice, and only their names say so.
_GIVES_BACKING = re.compile(r"inst|kara_?2", re.IGNORECASE)
_ANSWER_SECONDS = 30


@dataclass(frozen=True, kw_only=True)
class Archive:
    url: str
    size: int
    sha256: str


DEFAULT = Archive(
    url="https://github.com/k2-fsa/sherpa-onnx/releases/download/source-separation-models/"
    "sherpa-onnx-spleeter-2stems-fp16.tar.bz2",
    size=35_271_738,
    sha256="d54561979bd2e08a51e7dbd99ac36bb47564e089eefd403636dbca93e811bba2",
)


class InstallFailed(Trouble):
    """Nothing was changed."""


@dataclass(frozen=True)
class Model:
    files: tuple[Path, ...]
    """Spleeter's two, or one of UVR's."""

    @property
    def is_pair(self) -> bool:
        return len(self.files) == len(_STEMS)

    @property
    def voice_stem(self) -> int:
        return int(not self.is_pair and bool(_GIVES_BACKING.search(self.files[0].name)))


def default_folder() -> Path:
    return load(MachineSettings).state_dir / "voice"


def find() -> Model | None:
    """Raises SettingsError if the owner has named a folder that holds none."""
    chosen = load(VoiceSettings).voice_model
    files = sorted(it for it in (chosen or default_folder()).glob("*.onnx") if not it.name.startswith("."))
    pair = [next((it for it in files if it.name.startswith(stem)), None) for stem in _STEMS]
    if all(pair):
        return Model(tuple(filter(None, pair)))
    if len(files) == 1 and not any(pair):
        return Model(tuple(files))
    if chosen:
        wanted = "vocals*.onnx and accompaniment*.onnx, or else just one UVR model"
        raise SettingsError(f"ROADIE_VOICE_MODEL is wrong: {chosen} must be a folder with {wanted}")
    return None


def install(archive: Archive, on_bytes: Callable[[int], None]) -> None:
    """Its folder appears whole, or not at all."""
    folder = default_folder()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix="voice-draft-") as scratch:
            _download(archive, packed := Path(scratch, "archive"), on_bytes)
            (draft := Path(scratch, "model")).mkdir()
            with tarfile.open(packed) as members:
                for member in members:
                    if member.name.endswith(".onnx") and (content := members.extractfile(member)):
                        (path := draft / Path(member.name).name).write_bytes(content.read())
                        flush(path)
            if folder.exists():
                folder.rename(Path(scratch, "incomplete"))
            draft.rename(folder)
    except OSError as error:
        raise InstallFailed(f"The model can't be stored in {folder}: {error.strerror}.") from None


def _download(archive: Archive, target: Path, on_bytes: Callable[[int], None]) -> None:
    import requests  # Only here, so that commands start quickly.

    digest = hashlib.sha256()
    try:
        with requests.get(archive.url, stream=True, timeout=_ANSWER_SECONDS) as answer, target.open("wb") as file:
            answer.raise_for_status()
            for block in answer.iter_content(1 << 16):
                digest.update(block)
                on_bytes(file.write(block))
                if file.tell() > archive.size:
                    break
    except requests.RequestException as error:
        raise InstallFailed(f"The model can't be downloaded ({error}). Check the connection, and try again.") from None
    if digest.hexdigest() != archive.sha256:
        fix = "Try again. If it happens again, its publisher has replaced it: use ROADIE_VOICE_MODEL, or update Roadie."
        raise InstallFailed(f"The download is not the model that Roadie expects, so it was thrown away. {fix}")
