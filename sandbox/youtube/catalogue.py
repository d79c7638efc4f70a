"""The made-up songs that a search can find, and the near misses that get in their way."""

import base64
import hashlib
from dataclasses import dataclass

# cut: (title, channel)
CUTS = {
    "karaoke": ("{artist} - {title} (Karaoke Version)", "Sing Lark"),
    "title first": ("{title} - {artist} | Karaoke Version | Encore", "Encore Karaoke"),
    "in the style of": ('{title} in the style of "{artist}" with lyrics (no lead vocal)', "Mic Night Karaoke"),
    "lower key": ("{title} - {artist} (Karaoke With Lyrics - Lower Key)", "Keyshift Karaoke"),
    "higher key": ("{artist} - {title} (Higher Key) Piano Karaoke", "Ivory Backing Tracks"),
    "acoustic": ("{artist} - {title} - Acoustic Karaoke", "Six Strings Karaoke"),
    "duet": ("{title} (duet) - {artist} | Karaoke Version | Encore", "Encore Karaoke"),
    "guide vocals": ("{artist} - {title} (Karaoke with Guide Vocals)", "Mic Night Karaoke"),
    "japanese": ("【カラオケ】{title} / {artist}", "カラオケひばり堂"),
    "russian": ("{title} — {artist} | Караоке", "Караоке Жаворонок"),
    "original": ("{artist} - {title} (Official Video)", "{artist}"),
    "lyrics": ("{artist} - {title} (Lyrics)", "Cloud Nine Words"),
    "recording": ("{title}", "{artist} - Topic"),
    "reaction": ("FIRST TIME HEARING {artist} - {title} REACTION", "Sofa Critics"),
}
_NOT_KARAOKE = ("original", "lyrics", "reaction")
_USUAL = ("karaoke", "title first", "lower key", "guide vocals", "original", "reaction")
_EVERY = (*_USUAL, "in the style of", "higher key", "acoustic", "duet", "lyrics")


@dataclass(frozen=True)
class Song:
    artist: str
    title: str
    cuts: tuple[str, ...] = _USUAL
    is_hit: bool = False
    """A hit's first cut is so popular that it outranks better matches."""

    @property
    def request(self) -> str:
        return f"{self.artist} - {self.title}"

    def id(self, cut: str = "karaoke") -> str:
        if cut not in self.cuts:
            raise LookupError(f"{self.request} has no {cut!r} cut, only {', '.join(self.cuts)}.")
        return base64.urlsafe_b64encode(hashlib.sha256(f"{self.request} {cut}".encode()).digest()).decode()[:11]

    @property
    def ids(self) -> set[str]:
        return {self.id(cut) for cut in self.cuts}


SONGS = (
    Song("Harbour Lights", "Slow River", _EVERY),
    Song("Harbour Lights", "Last Orders"),
    Song("Otis Penhallow", "Umbrella Weather"),
    Song("Zoë Marchetti", "Café Déjà Vu"),
    Song("Wren & The Tidewater", "Stand by the Window"),
    Song("Juno Okafor ft. Little Moth", "Live Wire"),
    Song("The Velvet Pylons", "1987"),
    # The same title by another artist.
    Song("Marlow Finch", "Paper Lanterns", _EVERY),
    Song("Vesper Quill", "Paper Lanterns", is_hit=True),
    Song("Mai Lan", "Diễm Xưa"),
    Song("Tuấn Khoa Vũ", "Mưa Chiều Xưa", is_hit=True),
    # A title within a title.
    Song("Ada Thornbury", "Midnight"),
    Song("Ada Thornbury", "Midnight Ferry", is_hit=True),
    Song("Neon Orchard", "After Midnight Again", is_hit=True),
    # Other scripts.
    Song("星野ミナト", "夜明けの切符", ("japanese", "original", "lyrics")),
    Song("星野ミナト", "夜の灯台", ("japanese", "original"), is_hit=True),
    Song("Северный Трамвай", "Тёплый снег", ("russian", "lower key", "original")),
    Song("한별빛", "새벽 우체국"),
    # No karaoke cut, though another artist's song of that name has some.
    Song("Ilse Varga", "Winter Kitchen", _NOT_KARAOKE),
    Song("Neon Orchard", "Winter Kitchen"),
    # Nor a lyric video.
    Song("Tobias Wrenfield", "Gravel Choir", ("original", "recording")),
    Song("Lê Hạ Vy", "Bến Cũ Đợi Người", ("recording",)),
    Song("顾远舟", "旧码头", ("recording",)),
    Song("ليلى السراج", "نجمة البحر", ("recording",)),
)


@dataclass(frozen=True)
class Video:
    title: str
    channel: str
    is_hit: bool = False


def _video(song: Song, cut: str) -> Video:
    title, channel = (shape.format(artist=song.artist, title=song.title) for shape in CUTS[cut])
    return Video(title, channel, is_hit=song.is_hit and cut == song.cuts[0])


VIDEOS = {song.id(cut): _video(song, cut) for song in SONGS for cut in song.cuts}
SUNG = {video for song in SONGS if set(song.cuts) <= {*_NOT_KARAOKE, "recording"} for video in song.ids}
"""These have the singer of `sandbox.voice` in their sound."""


def song(artist: str, title: str) -> Song:
    return {(it.artist, it.title): it for it in SONGS}[artist, title]


def video_id(artist: str, title: str, cut: str = "karaoke") -> str:
    return song(artist, title).id(cut)
