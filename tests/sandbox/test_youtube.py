"""The stand-in YouTube, as the real yt-dlp sees it."""

import os
import re
import shutil
import subprocess
import sys
import time

import pytest
import requests
from yt_dlp import YoutubeDL
from yt_dlp.utils import DownloadError

from sandbox.youtube import QUIRKS, REFUSALS, YouTube, fixtures
from sandbox.youtube.quirks import AD_SECONDS, CRAWL_BYTES_PER_SECOND, HUGE_BYTES, ODD_TITLE

# These hold the stand-in to what yt-dlp expects, which the tests that use it show less directly.
pytestmark = pytest.mark.thorough

SECONDS = 10
SONG = "abcdefghijk"
PLAYLIST = "PL" + "a" * 32


@pytest.fixture
def youtube(processes):
    with YouTube(mbit=1000, latency=0, song_seconds=SECONDS) as youtube:
        yield youtube


@pytest.fixture
def ytdlp(youtube, tmp_path):
    def run(target, download=False, **options):
        url = target if ":" in target else f"https://www.youtube.com/watch?v={target}"
        defaults = {
            "proxy": youtube.url,
            "nocheckcertificate": True,
            "allowed_extractors": ["youtube.*"],
            "cachedir": False,
            "quiet": True,
            "noprogress": True,
            "retries": 0,
            "extract_flat": "in_playlist",
            "outtmpl": str(tmp_path / "%(id)s.%(ext)s"),
        }
        with YoutubeDL(defaults | options) as downloader:
            return downloader.extract_info(url, download=download)

    return run


def formats(info):
    return {each["format_id"]: each for each in info["formats"] if each["protocol"] != "mhtml"}


def saved(info):
    return info["requested_downloads"][0]["filepath"]


def probed_entries(path, entries):
    command = ["ffprobe", "-v", "error", "-show_entries", entries, "-of", "default=nw=1:nk=1", path]
    return subprocess.check_output(command, text=True).split()


def get(url, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(url, **{"timeout": 30} | options)


def test_every_special_id_is_a_valid_one():
    assert {len(video_id) for video_id in REFUSALS | QUIRKS} == {11}


def test_a_song_downloads_and_each_stream_is_counted_once(youtube, ytdlp):
    info = ytdlp(SONG, download=True, format="136+140", http_chunk_size=200_000)
    assert set(formats(info)) == {"136", "134", "247", "140", "251"}
    assert probed_entries(saved(info), "stream=codec_name") == ["h264", "aac"]
    assert float(*probed_entries(saved(info), "format=duration")) == pytest.approx(SECONDS, abs=0.3)
    assert youtube.downloads == {(SONG, 136): 1, (SONG, 140): 1}
    assert youtube.stats[f"bytes:{SONG}"] == sum(each["filesize"] for each in info["requested_formats"])


@pytest.mark.parametrize("video_id", REFUSALS)
def test_a_refusal_gives_its_reason(ytdlp, video_id):
    with pytest.raises(DownloadError, match=re.escape(REFUSALS[video_id][1][:25])):
        ytdlp(video_id)


def test_a_premiere_has_not_started(ytdlp):
    with pytest.raises(DownloadError, match="Premieres in"):
        ytdlp("premiere___")
    assert ytdlp("premiere___", ignore_no_formats_error=True)["live_status"] == "is_upcoming"


def test_what_videos_claim_about_themselves(ytdlp):
    assert ytdlp("livestream_", ignore_no_formats_error=True)["live_status"] == "is_live"
    assert ytdlp("tenhours___")["duration"] == 36000
    assert formats(ytdlp("hugesize___"))["136"]["filesize"] == HUGE_BYTES
    assert ytdlp("oddtitle___")["title"] == ODD_TITLE
    assert len(ODD_TITLE) == 300
    assert set(formats(ytdlp("vp9only____"))) == {"247", "251"}
    assert set(formats(ytdlp("noaudio____", format="bv"))) == {"136", "134", "247"}


def test_an_advert_delays_the_media(ytdlp):
    asked_at = time.time()
    audio = formats(ytdlp("adwait_____"))["140"]
    assert audio["available_at"] >= asked_at + AD_SECONDS
    assert get(audio["url"]).status_code == 403
    assert probed_entries(saved(ytdlp("adwait_____", download=True, format="140")), "stream=codec_name") == ["aac"]


@pytest.mark.parametrize(("video_id", "mark"), [("drc________", "drc"), ("dubbed_____", "dub")])
def test_rival_audio_wins_by_bit_rate_and_is_counted(youtube, ytdlp, video_id, mark):
    info = ytdlp(video_id, download=True, format="ba[ext=m4a]")
    assert youtube.stats[mark] == 0
    audio = [each for each in info["formats"] if each["ext"] == "m4a"]
    get(max(audio, key=lambda each: each["tbr"])["url"])
    assert youtube.stats[mark] == 1


@pytest.mark.parametrize(("video_id", "itag", "protocol"), [("premerged__", 18, "http"), ("hlsonly____", 93, "m3u8")])
def test_a_video_with_one_merged_format(youtube, ytdlp, video_id, itag, protocol):
    info = ytdlp(video_id, download=True)
    assert list(formats(info)) == [str(itag)]
    assert info["protocol"].startswith(protocol)
    assert probed_entries(saved(info), "stream=codec_name") == ["h264", "aac"]
    assert float(*probed_entries(saved(info), "format=duration")) == pytest.approx(SECONDS, abs=0.3)
    assert youtube.downloads == {(video_id, itag): 1}


@pytest.mark.parametrize(("video_id", "lufs"), [("quiet______", -27), (SONG, -16), ("loud_______", -8)])
def test_loudness(ytdlp, video_id, lufs):
    path = saved(ytdlp(video_id, download=True, format="140"))
    log = subprocess.run(["ffmpeg", "-i", path, "-af", "ebur128", "-f", "null", "-"], capture_output=True, text=True)
    assert float(re.findall(r"I: +(\S+) LUFS", log.stderr)[-1]) == pytest.approx(lufs, abs=1)


@pytest.mark.parametrize("itag", ["136", "140"])
def test_even_a_short_stream_stalls(youtube, ytdlp, itag):
    with pytest.raises(DownloadError, match="timed out"):
        ytdlp("stalls_____", download=True, format=itag, socket_timeout=2)
    assert youtube.stats["bytes:stalls_____"] > 0


def test_even_a_short_video_is_cut_short(ytdlp):
    info = ytdlp("cutshort___", download=True, format="136")
    assert float(probed_entries(saved(info), "packet=pts_time")[-1]) < SECONDS * 0.6


def test_a_crawl_is_slow_but_arrives(ytdlp):
    url = formats(ytdlp("crawling___"))["140"]["url"]
    started = time.monotonic()
    assert len(get(url, headers={"Range": f"bytes=1-{CRAWL_BYTES_PER_SECOND}"}).content) == CRAWL_BYTES_PER_SECOND
    assert time.monotonic() - started >= 1


@pytest.mark.parametrize("skip", [[], ["webpage"]])
def test_the_first_extraction_has_expired(ytdlp, skip):
    options = {"download": True, "format": "140", "extractor_args": {"youtube": {"player_skip": skip}}}
    with pytest.raises(DownloadError, match="403"):
        ytdlp("expired403_", **options)
    assert probed_entries(saved(ytdlp("expired403_", **options)), "stream=codec_name") == ["aac"]


def test_urls_expire_on_request(youtube, ytdlp):
    old = formats(ytdlp(SONG))["140"]["url"]
    assert get(old).status_code == 200
    youtube.expire_urls(SONG)
    assert get(old).status_code == 403
    assert get(formats(ytdlp(SONG))["140"]["url"]).status_code == 200


def test_a_search_is_paged_and_recorded_once(youtube, ytdlp):
    entries = ytdlp("ytsearch50:diễm xưa")["entries"]
    assert len(entries) == 50
    assert (entries[0]["duration"], entries[2]["live_status"], entries[4]["ie_key"]) == (10, "is_live", "YoutubeTab")
    assert ytdlp("ytsearch5:nothing at all")["entries"] == []
    assert youtube.queries == ["diễm xưa", "nothing at all"]


def test_any_words_get_five_full_pages_that_do_not_echo_them(ytdlp):
    songs = [entry for entry in ytdlp("ytsearch200:qzxv")["entries"] if entry.get("duration")]
    assert len({song["id"] for song in songs}) == 100
    assert not any("qzxv" in song["title"] for song in songs)


def test_a_title_and_channel_can_be_set_and_searched_for(youtube, ytdlp):
    youtube.titles[SONG], youtube.channels[SONG] = "Waterloo", "Sing Along"
    listed, watched = ytdlp("ytsearch1:waterloo")["entries"][0], ytdlp(SONG)
    assert (listed["title"], listed["channel"]) == (watched["title"], watched["channel"]) == ("Waterloo", "Sing Along")


def test_a_video_that_is_refused_is_still_listed(youtube, ytdlp):
    video_id = ytdlp("ytsearch1:slow river")["entries"][0]["id"]
    youtube.videos.refusals[video_id] = REFUSALS["private____"]
    assert ytdlp("ytsearch1:slow river")["entries"][0]["id"] == video_id
    with pytest.raises(DownloadError, match="Private video"):
        ytdlp(video_id)


@pytest.mark.parametrize("skip", [[], ["webpage"]])
def test_playlists(youtube, ytdlp, skip):
    url, options = f"https://www.youtube.com/playlist?list={PLAYLIST}", {"youtubetab": {"skip": skip}}
    with pytest.raises(DownloadError, match="playlist does not exist"):
        ytdlp(url, extractor_args=options)
    youtube.playlists[PLAYLIST] = ["oddtitle___", "premiere___", *(f"song{number:07}" for number in range(230))]
    entries = ytdlp(url, extractor_args=options)["entries"]
    assert [entry["id"] for entry in entries] == youtube.playlists[PLAYLIST]
    assert (entries[0]["title"], entries[1]["live_status"]) == (ODD_TITLE, "is_upcoming")


def test_processes_that_start_at_once_share_one_set_of_fixtures(tmp_path):
    command = [sys.executable, "-m", "sandbox.youtube", "--port", "0", "--song-seconds", "3"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    # The clips that every song loops take long to encode, so those are given.
    for clips in fixtures.load(SECONDS).parent.glob("clips-????????"):
        shutil.copytree(clips, tmp_path / clips.parent.name / clips.name)
    processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    try:
        assert [get(f"{each.stdout.readline().split()[1]}/stats").json() for each in processes] == [{}] * 3
    finally:
        for each in processes:
            each.terminate()
            each.communicate()
    assert len(list(tmp_path.rglob("merged.mp4"))) == 1
