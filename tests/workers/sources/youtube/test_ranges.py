"""A stream in ranges, through the real yt-dlp."""

import gc
import io
import threading
from contextlib import suppress

import pytest
from yt_dlp import YoutubeDL
from yt_dlp.networking import Request, Response

from roadie.model.failures import Cause, Failure
from sandbox.cluster import wait_until
from sandbox.youtube.server import _Proxy
from tests.support import quick_youtube
from workers.runner.toolbox import Toolbox
from workers.sources.youtube import questions
from workers.sources.youtube.ranges import open_in_ranges
from workers.sources.youtube.warm import ytdlp_of

SONG, ITAG, RANGE_BYTES = "anysong____", 136, 200_000


class Stop(Exception):
    pass


class Download:
    """`trouble(request, start)` may answer in the stand-in's place, and then returns True."""

    def __init__(self, youtube, target, monkeypatch):
        self.youtube, self.target, self.asked, self.trouble = youtube, target, [], lambda *_: False
        self.whole = bytes(youtube.videos.content(SONG, ITAG))
        tools = Toolbox(f"{youtube.ytdlp_args} --no-cache-dir", threading.Event(), lambda _: None, 10)
        [stream] = [it.format for it in questions.extract(tools, SONG).streams if it.format["format_id"] == str(ITAG)]
        assert stream["downloader_options"]["http_chunk_size"] > 0
        self._ytdlp, self._stream = ytdlp_of(tools), stream | {"downloader_options": {"http_chunk_size": RANGE_BYTES}}
        send_stream = _Proxy.send_stream

        def watched(request, query):
            self.asked.append(tuple(map(int, request.headers["Range"].removeprefix("bytes=").split("-"))))
            if not self.trouble(request, self.asked[-1][0]):
                send_stream(request, query)

        monkeypatch.setattr(_Proxy, "send_stream", watched)

    def run(self, on_progress=lambda *_: None, *, resume=False):
        self._ytdlp.download(self._stream, self.target, on_progress, resume=resume)
        return self.target.read_bytes()


@pytest.fixture(scope="module")
def server(processes):
    with quick_youtube() as server:
        yield server


@pytest.fixture
def download(server, tmp_path, monkeypatch):
    return Download(server, tmp_path / "picture", monkeypatch)


def test_each_byte_is_asked_for_once_and_the_next_range_before_this_one_ends(download, monkeypatch):
    monkeypatch.setattr("workers.sources.youtube.ranges._AHEAD_SECONDS", 1000)

    def on_progress(done_bytes, total_bytes):
        assert total_bytes == len(download.whole)
        if 0.5 < done_bytes / RANGE_BYTES < 0.9:
            wait_until(lambda: len(download.asked) == 2, "the second range to be asked for", 10)

    assert download.run(on_progress) == download.whole
    starts, lasts = zip(*download.asked, strict=True)
    assert len(starts) > 3
    assert list(starts) == [0, *(last + 1 for last in lasts[:-1])]
    assert max(last - start for start, last in download.asked) < RANGE_BYTES


def test_a_range_that_was_not_asked_for_in_time_still_follows(download, monkeypatch):
    monkeypatch.setattr("workers.sources.youtube.ranges._AHEAD_SECONDS", 0)
    assert download.run() == download.whole


def test_a_download_that_hung_up_goes_on_from_its_bytes(download):
    def stop_in_the_second_range(done_bytes, _):
        if done_bytes > 1.2 * RANGE_BYTES:
            raise Stop

    with suppress(Stop):
        download.run(stop_in_the_second_range)
    assert RANGE_BYTES < download.target.stat().st_size < len(download.whole)
    assert download.run(resume=True) == download.whole
    assert [start for start, _ in download.asked].count(0) == 1


def hang_up(request, start, whole):
    request.close_connection = True


def stop_short(request, start, whole, size=10):
    request.send_head(206, size + 1000, {"Content-Range": f"bytes {start}-{start + size + 999}/{len(whole)}"})
    request.wfile.write(whole[start : start + size])
    request.close_connection = True


def give_less(request, start, whole):
    request.send(206, whole[start : start + 10], {"Content-Range": f"bytes {start}-{start + 9}/{len(whole)}"})


def give_another(request, start, whole):
    request.send(206, whole[:1000], {"Content-Range": f"bytes 0-999/{len(whole)}"})


def give_all(request, start, whole):
    request.send(200, whole)


def fail(request, start, whole):
    request.send(503, b"")


@pytest.mark.parametrize("place", [1, 3])
@pytest.mark.parametrize("answer", [hang_up, stop_short, give_less, give_all, fail])
def test_one_bad_answer_leaves_the_stream_whole(download, answer, place):
    download.trouble = lambda request, start: len(download.asked) == place and [answer(request, start, download.whole)]
    assert download.run() == download.whole


def test_a_range_that_was_not_asked_for_is_never_written(download):
    download.trouble = lambda request, start: len(download.asked) == 3 and [give_another(request, 0, download.whole)]
    assert download.run() == download.whole


def test_an_address_that_expires_midway_is_named_as_refused(download):
    download.trouble = lambda request, start: start > 0 and [request.send(403, b"")]
    with pytest.raises(Failure) as failure:
        download.run()
    assert failure.value.cause is Cause.URL_REFUSED


@pytest.mark.parametrize("ending", ["overtaken", "dropped"])
def test_a_range_that_was_opened_early_is_hung_up(download, monkeypatch, ending):
    opened, urlopen = [], YoutubeDL.urlopen
    monkeypatch.setattr("workers.sources.youtube.ranges._AHEAD_SECONDS", 1000)
    monkeypatch.setattr(YoutubeDL, "urlopen", lambda *call: opened.append(response := urlopen(*call)) or response)

    def on_progress(done_bytes, _):
        if 0.5 < done_bytes / RANGE_BYTES < 0.9:
            wait_until(lambda: len(opened) > 1, "the second range to be opened", 10)
            if ending == "overtaken":
                raise Stop

    download.trouble = lambda request, start: start == 0 and [stop_short(request, 0, download.whole, 150_000)]
    gc.disable()
    try:
        with suppress(Stop):
            download.run(on_progress)
        assert wait_until(lambda: all(response.closed for response in opened), "every range to be closed", 5)
    finally:
        gc.enable()


def test_one_quick_block_does_not_open_the_next_range():
    def urlopen(request):
        return Response(io.BytesIO(bytes(1 << 17)), request.url, {"Content-Range": f"bytes 0-9999999/{10**8}"}, 206)

    with open_in_ranges(urlopen, Request("http://127.0.0.1/"), 10**7) as response:
        assert [len(response.read(1 << 16)) for _ in range(2)] == [1 << 16] * 2
        assert response.fp._next is None
