import subprocess

import pytest

from roadie.model.failures import Cause, Failure
from roadie.model.own_files import File, Sound
from roadie.settings.groups import WorkerSettings
from sandbox.collection import MUSIC_HERTZ, SINGER_HERTZ, ffmpeg, write_pair, write_video
from tests.support import probe, toolbox
from tests.workers.sources.files.support import colour, hertz
from workers.media.sound import measure
from workers.sources.files.conversion import make_clip, make_song
from workers.sources.files.source import limits_of
from workers.sources.files.streams import choose_track, read_streams

FILE = File(0, "song", None, 1, "Song", None, None, None, False, None, "")


def convert(*paths, sound=Sound.AUTOMATIC, is_multiplex=False, **settings):
    streams = read_streams(paths, FILE._replace(is_multiplex=is_multiplex), sound, paths[0].parent)
    return make_song(toolbox(), streams, limits_of(WorkerSettings(**settings)), paths[0].parent)[0]


def lengths(song):
    return [float(it["duration"]) for it in probe(song).values()]


def checksum(song, stream):
    return subprocess.check_output(
        ["ffmpeg", "-v", "error", "-i", song, "-map", stream, "-c", "copy", "-f", "md5", "-"]
    )


def test_a_multiplex_pair_is_in_time_level_and_without_its_singer(tmp_path):
    pair = write_pair(tmp_path / "100%d: a|b", 8, right_hertz=SINGER_HERTZ)
    song = convert(*pair, is_multiplex=True, loudness_lufs=-25)
    assert lengths(song) == pytest.approx([8, 8], abs=0.15)
    assert [colour(song, at) for at in (3.8, 4.2, 7.8)] == ["blue", "red", "red"]
    assert hertz(song) == MUSIC_HERTZ
    assert measure(song).lufs == pytest.approx(-25, abs=1)


def test_a_preview_keeps_the_palette_and_the_timing(tmp_path):
    streams = read_streams(write_pair(tmp_path / "song", 40), FILE, Sound.AUTOMATIC, tmp_path)
    clip = make_clip(toolbox(), streams, limits_of(WorkerSettings()), tmp_path)
    assert lengths(clip) == pytest.approx([30, 30], abs=0.15)
    # It is the last 30 s of 36 s of graphics, which turn at 20 s.
    assert [colour(clip, at) for at in (13.8, 14.2)] == ["blue", "red"]


def test_an_mp3_that_misstates_its_length_is_kept_whole(tmp_path):
    graphics, sound = write_pair(tmp_path / "song", 10)
    loud_then_silent = "anoisesrc=d=1,apad=whole_dur=10"
    ffmpeg("-f", "lavfi", "-i", loud_then_silent, "-q:a", "0", "-write_xing", "0", sound)
    assert lengths(sound)[0] < 7
    assert lengths(convert(graphics, sound)) == pytest.approx([10, 10], abs=0.15)


def test_streams_that_browsers_play_are_copied(tmp_path):
    video = write_video(tmp_path / "song.mkv", 4, "-c:a", "aac", "-metadata:s:a:1", "title=伴奏")
    song = convert(video, even_loudness=False)
    assert [checksum(song, it) for it in ("0:v", "0:a")] == [checksum(video, it) for it in ("0:v", "0:a:1")]


def test_a_short_picture_is_held_and_mp3_sound_becomes_aac(tmp_path):
    song = convert(write_video(tmp_path / "song.mp4", 6, "-c:a", "mp3", picture_seconds=4), even_loudness=False)
    assert lengths(song) == pytest.approx([6, 6], abs=0.15)
    assert probe(song)["audio"]["codec_name"] == "aac"


@pytest.mark.thorough
def test_a_discs_video_gets_square_pixels_and_keeps_its_late_sound_late(tmp_path):
    disc = ("-s", "720x480", "-aspect", "16:9", "-flags", "+ilme+ildct", "-c:v", "mpeg2video", "-c:a", "ac3")
    video = write_video(tmp_path / "song.vob", 4, *disc, "-af", "asetpts=PTS+1/TB")
    song = convert(video, sound=Sound.TRACK_2)
    assert [probe(song)["video"][side] for side in ("width", "height")] == [852, 480]
    assert lengths(song) == pytest.approx([5, 5], abs=0.15)
    assert [colour(song, at) for at in (1.8, 2.2)] == ["blue", "red"]
    assert (hertz(song, 0) < 100, hertz(song, 2)) == (True, MUSIC_HERTZ)
    streams = read_streams([video], FILE, Sound.TRACK_2, tmp_path)
    assert hertz(make_clip(toolbox(), streams, limits_of(WorkerSettings()), tmp_path), 2) == MUSIC_HERTZ


@pytest.mark.parametrize(
    ("titles", "place"),
    [
        (["", ""], 0),
        (["Vocal", ""], 1),
        (["原唱", "伴奏"], 1),
        (["On Vocal", "Off Vocal"], 1),
        (["Karaoke Vocal", "Karaoke"], 1),
    ],
)
def test_the_track_without_the_singer_is_told_by_its_label(titles, place):
    sounds = [{"index": index, "tags": {"TITLE": title}} for index, title in enumerate(titles)]
    assert choose_track(sounds, Sound.AUTOMATIC)["index"] == place


def test_a_playlist_disguised_as_a_video_is_not_followed(tmp_path):
    write_video(tmp_path / "home.ts", 2)
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nhome.ts\n#EXT-X-ENDLIST\n"
    for text in ("ffconcat version 1.0\nfile home.ts\n", hls):
        (tmp_path / "song.mp4").write_text(text)
        with pytest.raises(Failure) as refusal:
            convert(tmp_path / "song.mp4")
        assert refusal.value.cause is Cause.DAMAGED


def test_what_is_cut_short_too_long_or_no_graphics_is_refused(tmp_path):
    graphics, sound = write_pair(tmp_path / "song", 10)

    def cause(**settings):
        with pytest.raises(Failure) as refusal:
            convert(graphics, sound, **settings)
        return refusal.value.cause

    assert cause(max_song_seconds=5) is Cause.TOO_LONG
    sound.write_bytes(sound.read_bytes()[: sound.stat().st_size // 2])
    assert cause() is Cause.DAMAGED
    graphics.write_bytes(bytes(24_000))
    assert cause() is Cause.DAMAGED
