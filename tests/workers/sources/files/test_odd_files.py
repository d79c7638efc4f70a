"""Files as owners really have them, modelled on public reports. The music is 440 Hz, and the singer 1500 Hz."""

import os
import subprocess
import zipfile
from pathlib import Path

import pytest

from roadie.library.collection import Collection, ScanReport
from roadie.model.failures import Cause, Failure
from roadie.model.own_files import Sound
from sandbox.collection import HISS, MUSIC_HERTZ, ffmpeg
from tests.workers.sources.files.support import colour, hertz
from workers.media import ffmpeg as ffmpeg_module
from workers.media.sound import measure, measure_input, shift
from workers.runner.messages import Toolbox
from workers.sources.files import conversion
from workers.sources.files.folders import locate
from workers.sources.files.scan import Request, Scan

MUSIC, SINGER = f"0.2*sin(880*PI*t)+{HISS}", f"0.2*sin(3000*PI*t)+{HISS}"
PICTURE = ("-f", "lavfi", "-i", "color=blue:320x240:10:8")
H264 = ("-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", "yuv420p")
TOOLS = Toolbox("", lambda _: None, 10)
LIMITS = conversion.Limits(max_seconds=600, max_bytes=10**8, max_height=720, target_lufs=-16)
ASS = (
    "[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\nFormat: Name, Fontname, Fontsize, PrimaryColour, Alignment\n"
    "Style: Default,Sans,40,&H00FFFFFF,2\n\n[Events]\nFormat: Layer, Start, End, Style, Text\n"
    "Dialogue: 0,0:00:01.00,0:00:05.00,Default,{\\k200}LA {\\k200}LA\n"
)
SRT = "1\r\n00:00:01,000 --> 00:00:05,000\r\nDéjà vu, là-bas\r\n"


def sound(*channels, layout="stereo", seconds=8):
    return "-f", "lavfi", "-i", f"aevalsrc={'|'.join(channels or [MUSIC] * 2)}:c={layout}:s=48000:d={seconds}"


def write(name, content=b"not empty"):
    (path := Path(os.fsdecode(name))).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def graphics(seconds=8, first_repeat=0):
    """Blue, and cleared to red at 4 s."""

    def packet(instruction, *data):
        return bytes([9, instruction, 0, 0, *data]).ljust(24, b"\0")

    start = (packet(30, 0, 0, 0, 15, 60, 0) + packet(1, 1)).ljust(4 * 7200, b"\0")
    return (start + b"".join(packet(1, 2, repeat) for repeat in range(first_repeat, 16))).ljust(seconds * 7200, b"\0")


class Home:
    def __init__(self, redis, folder):
        self._redis, self.folder = redis, folder / "karaoke"
        self._scratch = folder / "it's: a [scratch], folder"
        self._scratch.mkdir()

    def scan(self):
        request = Request(folders=[self.folder], notes=self._scratch / "notes", names={}, max_bytes=10**8)
        Scan(TOOLS, self._redis, request, report := ScanReport(started_at=0)).run()
        self.skipped = {Path(path).name: reason for path, reason in report.skipped}
        return sorted((file for _, file in Collection(self._redis).files()), key=lambda it: it.path)

    def _streams(self):
        [file] = self.scan()
        return conversion.open_file(TOOLS, locate([self.folder], file), file, Sound.AUTOMATIC, LIMITS, self._scratch)

    def song(self):
        return conversion.make_song(TOOLS, self._streams(), LIMITS, self._scratch)[0]

    def preview(self):
        return conversion.make_clip(TOOLS, self._streams(), LIMITS, self._scratch)


@pytest.fixture
def home(services, tmp_path, monkeypatch):
    home = Home(services.redis, tmp_path)
    home.folder.mkdir()
    monkeypatch.chdir(home.folder)
    return home


def stream_of(song, kind):
    return next(it for it in ffmpeg_module.probe("-show_streams", song)["streams"] if it["codec_type"] == kind)


def singer_below_music_db(song):
    levels = [
        measure_input(("-i", song), f"bandpass={it}:w=10:t=q,bandpass={it}:w=10:t=q").peak_db for it in (440, 1500)
    ]
    return levels[0] - levels[1]


def grey_frame(song, at):
    options = ("-frames:v", "1", "-pix_fmt", "gray", "-f", "rawvideo", "-")
    return subprocess.check_output(["ffmpeg", "-v", "error", "-ss", str(at), "-i", song, *options])


def has_words(song, at):
    return max(grey_frame(song, at)) > 180


@pytest.mark.variants
@pytest.mark.parametrize(
    ("layout", "count", "codec"),
    [("5.1(side)", 6, "ac3"), ("5.1", 6, "aac"), ("quad", 4, "pcm_s16le"), ("7.1", 8, "flac")],
)
def test_surround_sound_is_mixed_to_stereo(home, layout, count, codec):
    ffmpeg(*PICTURE, *sound(*[MUSIC] * count, layout=layout), *H264, "-c:a", codec, "Toto - Africa.mkv")
    made = home.preview() if codec == "aac" else home.song()
    assert stream_of(made, "audio")["channels"] == 2
    assert hertz(made) == MUSIC_HERTZ
    assert measure(made).lufs == pytest.approx(-16, abs=3)


@pytest.mark.thorough
def test_a_dvds_guide_singers_are_left_out(home):
    channels = sound(MUSIC, MUSIC, "0", SINGER, SINGER, layout="5.0(side)")
    ffmpeg(*PICTURE, *channels, "-target", "pal-dvd", "-audio_service_type", "ka", "Toto - Africa.vob")
    assert singer_below_music_db(home.song()) > 20


@pytest.mark.variants
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Toto - Africa.ass", ASS.encode()),
        ("toto - africa.en.SRT", SRT.encode("cp1252")),
        ("Toto - Africa.srt", SRT.encode("utf-16")),
    ],
)
def test_subtitles_beside_a_video_are_drawn_in_time(home, name, text):
    ffmpeg(*PICTURE, *sound(), *H264, "Toto - Africa.mp4")
    write(name, text)
    song = home.song()
    assert [has_words(song, at) for at in (0.5, 3, 6)] == [False, True, False]


@pytest.mark.thorough
def test_a_previews_words_are_those_of_its_part_of_the_song(home):
    ffmpeg("-f", "lavfi", "-i", "color=blue:160x120:5:44", *sound(seconds=44), *H264, "Toto - Africa.mp4")
    write("Toto - Africa.srt", b"1\n00:00:13,000 --> 00:00:15,000\nLA LA\n")
    clip = home.preview()
    assert [has_words(clip, at) for at in (1, 3, 5)] == [False, True, False]


@pytest.mark.variants
@pytest.mark.parametrize(("suffix", "codec"), [("mkv", "ass"), ("mp4", "mov_text")])
def test_a_videos_own_subtitle_track_is_drawn(home, tmp_path, suffix, codec):
    (script := tmp_path / "words.srt").write_text(SRT)
    ffmpeg(*PICTURE, *sound(), "-i", script, *H264, "-c:s", codec, f"Toto - Africa.{suffix}")
    song = home.song()
    assert [has_words(song, at) for at in (0.5, 3)] == [False, True]


def test_words_that_cannot_be_drawn_fail_with_the_remedy(home, monkeypatch):
    ffmpeg(*PICTURE, *sound(), *H264, "Toto - Africa.mp4")
    write("Toto - Africa.srt", "1\n00:00:01,000 --> 00:00:05,000\n\U00030edf\n".encode())
    with pytest.raises(Failure, match="no font") as failure:
        home.song()
    assert "Noto" in failure.value.remedy
    monkeypatch.setattr(ffmpeg_module, "has_filter", lambda _: False)
    with pytest.raises(Failure, match="libass"):
        home.song()


@pytest.mark.variants
@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("張惠妹_聽海(國)(L)", (MUSIC, SINGER)),
        ("200017_台語_張惠妹_聽海_VR", (SINGER, MUSIC)),
        ("張惠妹-聽海-右", (SINGER, MUSIC)),
    ],
)
def test_a_ktv_name_marks_the_musics_side(home, name, channels):
    ffmpeg(*PICTURE, *sound(*channels), *H264, "-c:a", "mp2", f"{name}.mkv")
    assert singer_below_music_db(home.song()) > 20
    assert home.scan()[0].as_track("").name == "張惠妹 - 聽海"


def test_a_ktv_name_marks_the_musics_track(home):
    tracks = (*sound(SINGER, SINGER), *sound(), "-map", "0", "-map", "1", "-map", "2")
    ffmpeg(*PICTURE, *tracks, *H264, "張惠妹_聽海_VL.mkv")
    assert hertz(home.song()) == MUSIC_HERTZ


def test_a_zip_may_spell_a_name_in_two_ways(home, tmp_path):
    ffmpeg(*sound(), tmp_path / "song.mp3")
    with zipfile.ZipFile(path := Path("Toto - Africa.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("disc/a.cdg", graphics())
        archive.write(tmp_path / "song.mp3", "disc/a.mp3")
    data, mark, contents = path.read_bytes().partition(b"PK\1\2\x14")
    path.write_bytes(data + mark + contents.replace(b"disc/", b"disc\\"))
    assert hertz(home.song()) == MUSIC_HERTZ


def test_the_screen_is_cleared_though_the_first_command_was_lost(home):
    ffmpeg(*sound(), "Toto - Africa.mp3")
    write("Toto - Africa.cdg", graphics(first_repeat=1))
    song = home.song()
    assert [colour(song, at) for at in (3, 5)] == ["blue", "red"]


def test_an_mp3_whose_length_is_only_guessed_plays_for_as_long_as_it_is(home):
    late = f"({MUSIC}+0.05*random(0))*gte(t\\,1.5)"
    ffmpeg(*sound(late, late, seconds=12), "-q:a", "0", "-write_xing", "0", "Toto - Africa.mp3")
    write("Toto - Africa.cdg", graphics(16))
    assert float(stream_of(home.song(), "audio")["duration"]) == pytest.approx(12, abs=0.2)


def test_a_tall_picture_is_held_to_the_limit(home):
    ffmpeg("-f", "lavfi", "-i", "color=blue:3840x2160:5:1", *sound(seconds=1), *H264, "Toto - Africa.mp4")
    assert stream_of(home.song(), "video")["height"] == 720


@pytest.mark.variants
@pytest.mark.parametrize("size", ["12000x4000", "9000x64"])
def test_an_absurd_picture_is_refused(home, size):
    ffmpeg("-f", "lavfi", "-i", f"color=blue:{size}:1:1", *sound(seconds=1), *H264, "Toto - Africa.mp4")
    with pytest.raises(Failure, match="far too large") as failure:
        home.song()
    assert failure.value.cause is Cause.NO_STREAM


@pytest.mark.variants
@pytest.mark.parametrize("semitones", [-6, 6])
def test_another_key_is_as_loud_as_its_original(tmp_path, semitones):
    ffmpeg(*PICTURE, "-f", "lavfi", "-i", "anoisesrc=d=8:c=pink:a=0.5:seed=1", *H264, song := tmp_path / "song.mp4")
    assert measure(shift(TOOLS, song, semitones, tmp_path)).lufs == pytest.approx(measure(song).lufs, abs=0.5)


def test_litter_is_not_offered_but_odd_folders_are(home):
    real = ["#1 Hits/Toto - Africa.mp4", ".38 Special/Hold On Loosely.mp4", "Toto/Toto - Africa.mp4"]
    litter = [
        "@Recently-Snapshot/GMT+01",
        "#snapshot/GMT+01",
        "Toto/.@__thumb",
        "$Recycle.Bin/S-1",
        "RECYCLER",
        "@eaDir",
        "Network Trashes Folder",
    ]
    for name in (*real, *(f"{folder}/Toto - Africa.mp4" for folder in litter)):
        write(name)
    for name in ("Toto - Rosanna.f137.mp4", "Toto - Rosanna.temp.mp4", "Star/back.mp4", "Star/Toto - Lea.mp3"):
        write(name)
    write("Star/Toto - Lea.txt", b"#TITLE:Lea\r\n#MP3:Toto - Lea.mp3\r\n#VIDEO:Back.mp4\r\n: 0 4 5 La\r\nE\r\n")
    assert [it.path for it in home.scan()] == real
    assert home.skipped.keys() == {"Toto - Rosanna.f137.mp4", "Toto - Rosanna.temp.mp4", "back.mp4"}


def test_the_scan_names_old_encodings_and_formats_that_it_cannot_use(home):
    for name, encoding in (("Maná - Corazón Espinado", "cp1252"), ("Кино - Кукушка", "cp1251"), ("王菲-传奇", "gbk")):
        write(f"{name}.mp4".encode(encoding))
    for suffix in ("kar", "MID", "rar", "7z"):
        write(f"Abba - Waterloo.{suffix}")
    assert [it.artist for it in home.scan()] == ["Man"]
    assert "isn't UTF-8" in home.skipped["Man\\xe1 - Coraz\\xf3n Espinado.mp4"]
    assert len(home.skipped) == 7
    assert "Unpack it" in home.skipped["Abba - Waterloo.rar"]


def test_the_scan_names_a_file_that_it_may_not_read(home, monkeypatch):
    for name in ("Toto - Africa.mp4", "Toto - Lea.mp4"):
        write(name)
    Path("Toto - Lea.mp4").chmod(0)
    monkeypatch.setattr(
        os, "access", lambda path, _: bool(Path(path).stat().st_mode & 0o400)
    )  # Root may read anything.
    assert [it.title for it in home.scan()] == ["Africa"]
    assert "no permission" in home.skipped["Toto - Lea.mp4"]


def drawn_text(home):
    return home._streams().words.script.read_text()


@pytest.mark.variants
@pytest.mark.parametrize("clears", [True, False])
def test_a_scroll_that_is_cleared_or_goes_nowhere_leaves_the_words_in_place(home, clears):
    def packet(instruction, *data):
        return bytes([9, instruction, 0, 0, *data]).ljust(24, b"\0")

    ffmpeg(*sound(seconds=3), "Toto - Africa.mp3")
    clear, tile = b"".join(packet(1, 0, it) for it in range(16)), packet(6, 1, 1, 16, 10)
    scroll = packet(20, 0, 5, 11) + clear + tile if clears else packet(24)
    parts = (packet(30, 0, 0, 63, 63) + clear + tile, scroll, packet(2))
    write("Toto - Africa.cdg", b"".join(it.ljust(7200, b"\0") for it in parts))
    song = home.song()
    before, after = ([place for place, it in enumerate(grey_frame(song, at)) if it > 128] for at in (0.7, 1.7))
    assert before
    assert before == after


def test_an_mp3s_tag_may_misstate_its_size(home, tmp_path):
    ffmpeg(*sound(), "-id3v2_version", "0", bare := tmp_path / "bare.mp3")
    tag = b"ID3\3\0\0\0\0\xff\xf5" + b"GEOB\0\0\0\x20\0\0".ljust(0xFFF5, b"\0")
    write("Toto - Africa.mp3", tag + bare.read_bytes())
    write("Toto - Africa.cdg", graphics())
    assert float(stream_of(song := home.song(), "audio")["duration"]) == pytest.approx(8, abs=0.2)
    assert hertz(song) == MUSIC_HERTZ


def test_an_mp3_plays_past_a_few_broken_frames(home):
    ffmpeg(*sound(), path := Path("Toto - Africa.mp3"))
    data = path.read_bytes()
    path.write_bytes(data[:40_000] + b"\xaa" * 900 + data[40_900:])
    write("Toto - Africa.cdg", graphics())
    assert float(stream_of(song := home.song(), "audio")["duration"]) == pytest.approx(8, abs=0.2)
    assert hertz(song, 5) == MUSIC_HERTZ


@pytest.mark.variants
@pytest.mark.parametrize("labels", [(0, 0, 0, 0), (1, 3, 5, 7)])
def test_channels_without_usable_places_are_played(home, labels):
    channels = sound(*[MUSIC] * 4, layout="FL+FC+BL+FLC", seconds=3)
    ffmpeg(*PICTURE, *channels, *H264, "-c:a", "pcm_s16le", "-t", "3", path := Path("Toto - Africa.mov"))
    data = bytearray(path.read_bytes())
    # The sound's description, and each box around it, grows by a description of each channel.
    start = data.rindex(b"chan") + 8
    data[start : start + 12] = (4).to_bytes(12) + b"".join(it.to_bytes(4) + bytes(16) for it in labels)
    for box in (b"chan", b"sowt", b"stsd", b"stbl", b"minf", b"mdia", b"trak", b"moov"):
        at = data.rindex(box, 0, start) - 4
        data[at : at + 4] = (int.from_bytes(data[at : at + 4]) + 80).to_bytes(4)
    path.write_bytes(data)
    assert stream_of(song := home.song(), "audio")["channels"] == 2
    assert hertz(song) == MUSIC_HERTZ


@pytest.mark.thorough
def test_words_are_drawn_in_the_font_that_the_video_carries(home, tmp_path):
    found = subprocess.check_output(["fc-match", "-f", "%{family[0]}\n%{file}", "monospace"], text=True)
    family, path = found.split("\n")
    font, own = Path(path).read_bytes(), "Q" * len(family)
    for encoding in ("ascii", "utf-16-be"):
        font = font.replace(family.encode(encoding), own.encode(encoding))
    (attached := tmp_path / "own.ttf").write_bytes(font)
    frames = []
    for name in (family, own):
        (script := tmp_path / "words.ass").write_text(ASS.replace("Sans", name))
        attach = ("-attach", attached, "-metadata:s:t", "mimetype=application/x-truetype-font")
        ffmpeg(*PICTURE, *sound(), "-i", script, *attach, *H264, "-t", "3", "-y", "Toto - Africa.mkv")
        frames.append(grey_frame(home.song(), 2))
    assert len(set(frames)) == 1


@pytest.mark.variants
@pytest.mark.parametrize("head", ["; Timed by a friend\n[Script Info]", "[script info]", "\ufeff\ufeff[Script Info]"])
def test_a_script_may_begin_oddly(home, head):
    ffmpeg(*PICTURE, *sound(seconds=3), *H264, "Toto - Africa.mp4")
    write("Toto - Africa.ass", ASS.replace("[Script Info]", head).encode())
    assert has_words(home.song(), 2)


@pytest.mark.variants
@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("cp1256", "يا ليل طول علينا والقمر في السماء يغني معنا"),
        ("cp1252", "Déjà vu, là-bas, mon cœur est à côté de l\u2019été"),
        ("cp1252", "Corazón, mañana estaré aquí, ¿qué pasó?"),
        ("cp932", "夜の町で君と歌う、もう一度"),
    ],
)
def test_a_script_in_an_old_encoding_keeps_its_letters(home, encoding, line):
    ffmpeg(*PICTURE, *sound(seconds=1), *H264, "Toto - Africa.mp4")
    write("Toto - Africa.ass", ASS.replace("LA {\\k200}LA", line).encode(encoding))
    assert line in drawn_text(home)


@pytest.mark.variants
@pytest.mark.parametrize(
    "text",
    [
        f"Timed by a friend\n\n{SRT}".encode(),
        SRT[3:].replace(",000", "").encode(),
        f"WEBVTT\n\nSTYLE\n::cue {{color: white}}\n\n{SRT.replace(',000', '.000')}".encode(),
        (SRT * 3).encode() + b"it\x92s",
    ],
)
def test_untidy_subtitles_keep_their_words(home, text):
    ffmpeg(*PICTURE, *sound(seconds=1), *H264, "Toto - Africa.mp4")
    write("Toto - Africa.ass", b"")
    write("Toto - Africa.en.forced.srt", text)
    assert "Déjà vu" in drawn_text(home)


def test_broken_subtitles_give_way_to_the_videos_own(home, tmp_path):
    (script := tmp_path / "words.srt").write_text(SRT)
    ffmpeg(*PICTURE, *sound(seconds=1), "-i", script, *H264, "Toto - Africa.mkv")
    write("Toto - Africa.srt", b"<!-- Not found -->")
    assert "Déjà vu" in drawn_text(home)


def test_hevc_becomes_h264(home):
    hevc = ("-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none")
    ffmpeg(*PICTURE, *sound(), *hevc, "-t", "3", "Toto - Africa.mp4")
    assert stream_of(song := home.song(), "video")["codec_name"] == "h264"
    assert colour(song, 1) == "blue"


def test_a_dvds_sound_may_begin_long_after_its_picture(home):
    picture = ("-f", "lavfi", "-i", "color=blue:160x120:25:16")
    ffmpeg(*picture, "-itsoffset", "12", *sound(seconds=4), "-c:v", "mpeg2video", "-c:a", "ac3", "Toto - Africa.vob")
    song = home.song()
    assert [hertz(song, at) for at in (1, 13)] == [0, MUSIC_HERTZ]


def test_a_downloads_name_may_be_long_and_japanese(home):
    name = "カラオケ (カバー) 100% 夜の歌,もう一度 ～遠い町から～  歌い手  （原曲key） 歌ってみた---FTQbiNvZqaY.mp4"
    ffmpeg(*PICTURE, *sound(seconds=3), *H264, name)
    assert hertz(home.song()) == MUSIC_HERTZ
