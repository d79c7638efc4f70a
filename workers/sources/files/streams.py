"""What a file holds, and which of its sounds has no singer."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from roadie.model.failures import Cause, Failure
from roadie.model.own_files import File, Sound
from workers.media import ffmpeg
from workers.media.ffmpeg import Arguments
from workers.media.words import Words
from workers.sources.files.folders import GRAPHICS, suffix_of

# ffmpeg goes by a file's contents, and a playlist would have it open other files and addresses.
_FORMATS = "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mpegvideo,rm,dv,mxf,mp3,wav,flac,aac,cdg"
_NO_SINGER = re.compile(
    r"instrumental|karaoke|backing|accomp|music|(?:off|no|without)[ _-]?(?:lead )?vo[ci]|伴奏|伴唱|消音|カラオケ|반주",
    re.I,
)
_SINGER = re.compile(r"vocal|voice|original|guide|singer|原唱|[導导]唱|人[声聲]", re.I)
_CHANNELS = {Sound.LEFT: "c0", Sound.RIGHT: "c1"}
_LONGEST_SIDE, _LONGEST_SHORT_SIDE = 8192, 4320
_MOST_SUBTITLE_BYTES = 20_000_000
# Of two that fit as well, the earlier is taken.
_CODE_PAGES = ["utf_16", "utf_16_le", "cp1252", "cp932", "cp949", "gb18030", "cp950", "cp874"]
_CODE_PAGES += ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"]
_FIRST_CUE = re.compile(r"^ *\d+:[\d:,.]+ *-->", re.M)
_TEXT_SUBTITLES = ("ass", "ssa", "subrip", "webvtt", "mov_text", "text")
_PLAYABLE_PROFILES = ("Baseline", "Constrained Baseline", "Main", "High")

_ASF_PROPERTIES = re.escape(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"))
_STATED_SIZES = {
    re.compile(rb"RIFF(....)(?:AVI |WAVE)", re.S): "<I",
    re.compile(rb"0&\xb2u.*?" + _ASF_PROPERTIES + rb".{24}(.{8})", re.S): "<Q",
    re.compile(rb"FLV.*?\x08filesize\0(.{8})", re.S): ">d",
    re.compile(rb"\xff.{12,35}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.S): ">I",  # MP3
}

Stream = dict[str, Any]


def as_input(path: Path) -> Arguments:
    # An MPEG has no list of its streams, and its sound may begin after a long title card.
    far = ("-analyzeduration", "30M", "-probesize", "40M") * (suffix_of(path.name) in (".vob", ".mpg", ".mpeg", ".dat"))
    return *far, "-protocol_whitelist", "file", "-format_whitelist", _FORMATS, "-i", f"file:{path}"


@dataclass(frozen=True, kw_only=True)
class Streams:
    media: Path
    """The video, or the sound of a pair."""
    graphics: Path | None
    container: Stream
    picture: Stream
    sound: Stream
    channel_filters: tuple[str, ...]
    words: Words | None = None
    choices: dict[str, str]
    """The sounds that the file really has, each with any label that it gives them."""

    @property
    def has_exact_times(self) -> bool:
        return str(self.container.get("format_name")).startswith(("mov", "matroska"))

    def delay(self, stream: Stream) -> float:
        return max(float(stream.get("start_time", 0)) - float(self.container.get("start_time", 0)), 0)

    def browsers_play_picture(self, seconds: float, max_height: int) -> bool:
        """Chromium never ends a song whose picture stops before its sound."""
        it = self.picture
        is_plain = it.get("pix_fmt") in ("yuv420p", "yuvj420p") and it.get("profile") in _PLAYABLE_PROFILES
        is_progressive = it.get("field_order", "progressive") in ("progressive", "unknown")
        is_long_enough = stated_seconds(it) > seconds - 0.25
        stays = not self.words and min(it.get("width", 0), it.get("height", 0)) <= max_height
        return self._may_copy(it, "h264") and is_plain and is_progressive and is_long_enough and stays

    def browsers_play_sound(self) -> bool:
        it = self.sound
        return self._may_copy(it, "aac") and it.get("profile") in ("LC", "HE-AAC") and it.get("channels") in (1, 2)

    def _may_copy(self, stream: Stream, codec: str) -> bool:
        return stream.get("codec_name") == codec and self.has_exact_times and self.delay(stream) < 0.1


def read_streams(paths: Sequence[Path], file: File, sound: Sound, folder: Path) -> Streams:
    """Of a video and any subtitles beside it, or of graphics and their sound."""
    graphics = paths[0] if suffix_of(paths[0].name) == GRAPHICS else None
    require_whole(media := paths[-1] if graphics else paths[0])
    if not graphics:
        _require_sane_size(media)
    found = ffmpeg.probe("-show_streams", "-show_format", *as_input(media))
    sounds = [it for it in found["streams"] if it.get("codec_type") == "audio" and it.get("channels")]
    pictures = [it for it in found["streams"] if it.get("width") and not it["disposition"].get("attached_pic")]
    if not sounds or not (pictures or graphics):
        raise Failure(Cause.NO_STREAM, f"This song's file has no {'picture' if sounds else 'sound'}.")
    sound = _hinted(file, sounds) if sound is Sound.AUTOMATIC else sound
    chosen = choose_track(sounds, sound)
    return Streams(
        media=media,
        graphics=graphics,
        container=found["format"],
        picture={} if graphics else pictures[0],
        sound=chosen,
        channel_filters=_to_two_channels(chosen, sound),
        words=None if graphics else _words(paths, found["streams"], folder),
        choices=_choices(sounds),
    )


def _require_sane_size(video: Path) -> None:
    """Before any frame is decoded, which for an absurd one takes a gigabyte."""
    sizes = ffmpeg.probe(
        "-skip_frame", "all", "-select_streams", "V", "-show_entries", "stream=width,height", *as_input(video)
    )
    for width, height in ((it.get("width", 0), it.get("height", 0)) for it in sizes["streams"]):
        if max(width, height) > _LONGEST_SIDE or min(width, height) > _LONGEST_SHORT_SIDE:
            raise Failure(Cause.NO_STREAM, f"This song's picture is far too large: {width} × {height} pixels.")


def _hinted(file: File, sounds: Sequence[Stream]) -> Sound:
    """What the file's name says, unless its tracks' labels say more."""
    if len(sounds) == 1:
        # Multiplex discs put the singer on the right.
        return Sound(file.side) if file.side in _CHANNELS else Sound.LEFT if file.is_multiplex else Sound.AUTOMATIC
    if not file.side or len({_promise(it)[:2] for it in sounds}) > 1:
        return Sound.AUTOMATIC
    track = {Sound.RIGHT: Sound.TRACK_1, Sound.LEFT: Sound.TRACK_2}.get(Sound(file.side), Sound(file.side))
    return track if (track.track_number or 0) <= len(sounds) else Sound.AUTOMATIC


def _to_two_channels(stream: Stream, sound: Sound) -> tuple[str, ...]:
    if stream["channels"] > 1 and (channel := _CHANNELS.get(sound)):
        return (f"pan=stereo|c0={channel}|c1={channel}",)
    if (count := stream["channels"]) <= 2:
        return ()
    if stream["disposition"].get("karaoke"):  # In AC-3's karaoke mode, the other channels are guide singers.
        return ("pan=stereo|c0=c0|c1=c1",)
    if count > 8 or "+" in stream.get("channel_layout", ""):  # ffmpeg may refuse to mix a layout that has no name.
        left, right = ("+".join(f"c{it}" for it in range(side, count, 2)) for side in (0, 1))
        return (f"pan=stereo|c0<{left}|c1<{right}",)
    return ("aresample,aformat=channel_layouts=stereo",)


def _words(paths: Sequence[Path], streams: Sequence[Stream], folder: Path) -> Words | None:
    script = folder / "words.ass"
    text = _text_of(paths[1]) if paths[1:] else ""
    # ffmpeg knows subtitles only by their first line, where players take any.
    if re.search("^Dialogue:.*,", text, re.M) and "[events]" in text.lower():
        script.write_text(f"[Script Info]\n{text}")
        return Words(script)
    if first := _FIRST_CUE.search(text):
        cues = re.sub(r"(?m)^([\d:]+) *--> *([\d:]+)$", r"\1,000 --> \2,000", text[first.start() :])
        (plain := folder / "subtitles").write_text(cues)
        ffmpeg.run("-f", "webvtt" if "WEBVTT" in text[: first.start()] else "srt", "-i", plain, script)
        return Words(script, has_own_style=False)
    if not (tracks := [it for it in streams if it.get("codec_name") in _TEXT_SUBTITLES]):
        return None
    track = max(tracks, key=lambda it: (it["disposition"].get("karaoke"), it["disposition"].get("default")))
    (fonts := folder / "fonts").mkdir(exist_ok=True)
    attached = [it["index"] for it in streams if it.get("codec_type") == "attachment" and it.get("extradata_size")]
    dumps = [part for it in attached for part in (f"-dump_attachment:{it}", f"{fonts}/{it}")]
    ffmpeg.run(*dumps, *as_input(paths[0]), "-map", f"0:{track['index']}", script)
    return Words(script, has_own_style=track["codec_name"] in ("ass", "ssa"), fonts=fonts)


def _text_of(subtitles: Path) -> str:
    with subtitles.open("rb") as file:
        text = (data := file.read(_MOST_SUBTITLE_BYTES)).decode(errors="replace")
    # A few stray bytes don't make it another encoding.
    if (is_wide := "\0" in text[:20]) or 4 * text.count("\ufffd") > len(text) - len(text.encode("ascii", "ignore")):
        # Times and styles would drown the words, by which the encoding is guessed.
        words = b" ".join(dict.fromkeys(it for it in re.split(rb"[\r\n]|,,", data) if not it.isascii()))
        guesses = from_bytes(data if is_wide else words, cp_isolation=_CODE_PAGES)
        fits = {page: (round(it.chaos, 1), -it.coherence) for it in guesses for page in it.could_be_from_charset}
        page = min((it for it in _CODE_PAGES if it in fits), key=fits.__getitem__, default="cp1252")
        text = data.decode(page, "replace")
    return re.sub(r"\r+\n?", "\n", text).replace("\ufeff", "")


def _choices(sounds: Sequence[Stream]) -> dict[str, str]:
    tracks = [it for it in Sound if it.track_number] if len(sounds) > 1 else []
    choices = {track.value: _label(sound) for track, sound in zip(tracks, sounds, strict=False)}
    if choose_track(sounds, Sound.AUTOMATIC)["channels"] > 1:
        choices |= dict.fromkeys((Sound.BOTH.value, Sound.LEFT.value, Sound.RIGHT.value), "")
    return {Sound.AUTOMATIC.value: ""} | choices


def require_whole(path: Path) -> None:
    """Where a file states its own size. ffmpeg plays what there is of one that was only partly copied."""
    with path.open("rb") as file:
        head, start = file.read(10), 0
        if head.startswith(b"ID3"):
            start = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
        file.seek(start)
        head, size = file.read(4096), path.stat().st_size - start
    for sign, layout in _STATED_SIZES.items():
        # A program that wrote to a pipe has left 0 or the largest number.
        if (found := sign.match(head)) and size / 0.9 < (stated := struct.unpack(layout, found[1])[0]) < 2**31 - 64:
            raise Failure(Cause.DAMAGED, detail=f"it has {size:,} of its {stated:,.0f} bytes")


def choose_track(sounds: Sequence[Stream], sound: Sound) -> Stream:
    if (number := sound.track_number) is None:
        return max(sounds, key=_promise)
    if number > len(sounds):
        raise Failure(Cause.NO_STREAM, f"This song's file has no sound track {number}.")
    return sounds[number - 1]


def _label(sound: Stream) -> str:
    tags = {name.lower(): text for name, text in sound.get("tags", {}).items()}
    labels = (tags.get(name, "") for name in ("title", "name", "handler_name"))
    return " ".join(it for it in labels if it and not re.search("Handler|Core Media|ISO Media", it))


def _promise(sound: Stream) -> tuple[bool, bool, bool]:
    label, flags = _label(sound), sound.get("disposition", {})
    return bool(flags.get("karaoke") or _NO_SINGER.search(label)), not _SINGER.search(label), bool(flags.get("default"))


def stated_seconds(stream: Stream) -> float:
    """0 if it states none. Matroska has it in a tag."""
    tag = next((text for name, text in stream.get("tags", {}).items() if name.upper().startswith("DURATION")), "")
    if "duration" not in stream and (clock := re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", tag)):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
    return float(stream.get("duration", 0))
