"""Downloads through the real yt-dlp: their locks, their interruptions, and protocols that only it knows."""

import fcntl
import gc
import threading
from contextlib import closing
from pathlib import Path

import pytest
from yt_dlp import YoutubeDL
from yt_dlp.downloader import PROTOCOL_MAP
from yt_dlp.downloader.common import FileDownloader
from yt_dlp.extractor.youtube import YoutubeIE

from roadie.model.failures import Cause, Failure
from sandbox.youtube.moods import Mood
from sandbox.youtube.server import _Proxy
from tests.support import probe, quick_youtube, toolbox
from workers.media.clips import Window
from workers.runner.messages import BRAKE
from workers.sources.youtube import questions
from workers.sources.youtube.clip import make_clip
from workers.sources.youtube.song import make_song
from workers.sources.youtube.streams import choose
from workers.sources.youtube.transfer import Transfer

SONG, ITAG, RANGE_BYTES, LIMIT = "anysong____", 136, 200_000, 10**9


class Overtaking(threading.Event):
    """For the brake, which is then on for one moment, when the file has reached its second range."""

    def __init__(self, target):
        super().__init__()
        self.set()
        self.target, self.bytes_when_braked = target, None

    def is_set(self):
        if self.bytes_when_braked or (size := self.target.stat().st_size) <= RANGE_BYTES:
            return True
        self.bytes_when_braked = size
        return False


@pytest.fixture(scope="module")
def server(processes):
    with quick_youtube() as server:
        yield server


@pytest.fixture
def standin(server):
    server.mood = Mood()
    server.downloads.clear()
    return server


@pytest.fixture
def target(tmp_path):
    return tmp_path / "picture"


@pytest.fixture
def tools(standin):
    return toolbox(f"{standin.ytdlp_args} --no-cache-dir")


@pytest.fixture
def overtaking(target, monkeypatch):
    monkeypatch.setattr(BRAKE, "is_off", Overtaking(target))
    return BRAKE.is_off


@pytest.fixture
def download(tools, target):
    """Downloads the picture in several ranges, and returns its bytes."""
    picture = choose(questions.extract(tools, SONG).streams, 720).picture.format
    assert picture["downloader_options"]["http_chunk_size"] > 0

    def run():
        with closing(Transfer(tools, LIMIT)) as transfer:
            in_ranges = picture | {"downloader_options": {"http_chunk_size": RANGE_BYTES}}
            return transfer.download(in_ranges, target).read_bytes()

    return run


@pytest.fixture
def locks(monkeypatch):
    """Every file lock that this process asks for."""
    asked = []
    for name in ("flock", "lockf"):
        monkeypatch.setattr(fcntl, name, lambda *arguments: asked.append(arguments))
    return asked


@pytest.mark.parametrize("video_id", [SONG, "hlsonly____"])
def test_a_song_and_its_preview_lock_no_file(tools, tmp_path, locks, video_id):
    video = questions.extract(tools, video_id)
    assert make_song(tools, choose(video.streams, 720), video.seconds, tmp_path, LIMIT, None).exists()
    assert make_clip(tools, choose(video.streams, 360), Window(0, 4), tmp_path, LIMIT).exists()
    assert locks == []


def test_an_overtaken_download_goes_on_from_its_bytes_without_a_lock(standin, download, overtaking, locks):
    assert download() == standin.videos.content(SONG, ITAG)
    assert overtaking.bytes_when_braked
    assert standin.downloads[SONG, ITAG] == 1
    assert locks == []


def test_an_overtaken_download_hangs_up(download, overtaking, monkeypatch):
    opened, urlopen = [], YoutubeDL.urlopen
    monkeypatch.setattr(YoutubeDL, "urlopen", lambda *call: opened.append(response := urlopen(*call)) or response)
    gc.disable()
    try:
        download()
        assert overtaking.bytes_when_braked
        assert {response.closed for response in opened} == {True}
    finally:
        gc.enable()


def test_a_new_download_keeps_nothing_of_an_old_file(standin, download, target):
    target.write_bytes(b"left over")
    assert download() == standin.videos.content(SONG, ITAG)


def test_an_address_that_expires_midway_is_named_as_refused(standin, download, monkeypatch):
    send_media = _Proxy.send_media
    monkeypatch.setattr(_Proxy, "send_media", lambda *call: (standin.expire_urls(SONG), send_media(*call)))
    with pytest.raises(Failure) as failure:
        download()
    assert failure.value.cause is Cause.URL_REFUSED


class NewDownloader(FileDownloader):
    """It needs a part of the record that is not plain data, and puts its file in place only at the end."""

    def real_download(self, filename, info_dict):
        draft = Path(f"{filename}.draft")
        with self.ydl.urlopen(info_dict["_session"]()) as response:
            draft.write_bytes(response.read())
        draft.replace(filename)
        return True


@pytest.fixture
def new_protocol(monkeypatch):
    """A future yt-dlp, which gets every plain stream over a protocol that Roadie has not heard of."""
    extract = YoutubeIE._real_extract

    def extract_anew(extractor, url):
        info = extract(extractor, url)
        for format in info["formats"]:
            if "/videoplayback" in format["url"]:
                format.update(protocol="sabr", _session=format["url"].__str__)
        return info

    monkeypatch.setattr(YoutubeIE, "_real_extract", extract_anew)
    monkeypatch.setitem(PROTOCOL_MAP, "sabr", NewDownloader)


@pytest.mark.parametrize("video_id", [SONG, "premerged__"])
def test_an_unknown_protocol_is_left_to_ytdlp(tools, new_protocol, tmp_path, monkeypatch, video_id):
    monkeypatch.setattr(Transfer, "follow", lambda *_: pytest.fail("a file was read before it was in place"))
    video = questions.extract(tools, video_id)
    assert {stream.format["protocol"] for stream in video.streams} == {"sabr"}
    song = make_song(tools, choose(video.streams, 720), video.seconds, tmp_path, LIMIT, None)
    clip = make_clip(tools, choose(video.streams, 360), Window(0, 4), tmp_path, LIMIT)
    assert float(probe(song)["video"]["duration"]) == pytest.approx(video.seconds, abs=0.5)
    assert float(probe(clip)["audio"]["duration"]) == pytest.approx(4, abs=0.5)


def test_hls_is_tried_before_an_unknown_protocol(standin, tools, new_protocol):
    standin.mood = Mood(offers_hls=True)
    [stream] = choose(questions.extract(tools, SONG).streams, 720).streams
    assert stream.format["protocol"] == "m3u8_native"


def test_a_stream_that_is_no_longer_offered_is_tried_again(tools, new_protocol, monkeypatch, tmp_path):
    video = questions.extract(tools, SONG)
    monkeypatch.setattr("sandbox.youtube.videos._USUAL_ITAGS", (134, 140))
    with pytest.raises(Failure) as failure:
        make_song(tools, choose(video.streams, 720), video.seconds, tmp_path, LIMIT, None)
    assert failure.value.cause is Cause.URL_REFUSED
