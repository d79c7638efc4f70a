"""What each video is: its title, its streams and the player's answer about it."""

import string
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sandbox.youtube.catalogue import SUNG, VIDEOS, Video
from sandbox.youtube.moods import Mood
from sandbox.youtube.quirks import AD_SECONDS, HUGE_BYTES, ODD_TITLE, REFUSALS

Json = dict[str, Any]

CHANNEL = "Stand-in Karaoke"
URL_LIFE_SECONDS = 21600
MERGED_ITAG = 18
HLS_ITAG = 93
TALL_HLS_ITAG = 95


@dataclass(frozen=True)
class Stream:
    file: str
    mime: str
    fields: Json

    @property
    def is_video(self) -> bool:
        return self.mime.startswith("video")


_720P = {"width": 1280, "height": 720, "fps": 30, "quality": "hd720"}
_360P = {"width": 640, "height": 360, "fps": 30, "quality": "medium"}
_STEREO = {"audioQuality": "AUDIO_QUALITY_MEDIUM", "audioChannels": 2}
STREAMS = {
    136: Stream("720.mp4", 'video/mp4; codecs="avc1.4d401f"', _720P),
    134: Stream("360.mp4", 'video/mp4; codecs="avc1.4d401e"', _360P),
    247: Stream("720.webm", 'video/webm; codecs="vp9"', _720P),
    140: Stream("aac.m4a", 'audio/mp4; codecs="mp4a.40.2"', _STEREO),
    251: Stream("opus.webm", 'audio/webm; codecs="opus"', _STEREO),
    MERGED_ITAG: Stream("merged.mp4", 'video/mp4; codecs="avc1.4d401e, mp4a.40.2"', _360P | _STEREO),
}
_USUAL_ITAGS = (136, 134, 247, 140, 251)
_ITAGS = {"vp9only____": (247, 251), "noaudio____": (136, 134, 247)}
_FILES = {("quiet______", 140): "quiet.m4a", ("loud_______", 140): "loud.m4a"}
_FILES |= {(video_id, 140): "sung.m4a" for video_id in SUNG}


class Videos:
    def __init__(self, url: str, folder: Path, song_seconds: int) -> None:
        self.url = url
        self.song_seconds = song_seconds
        self.titles: dict[str, str] = {}
        self.channels: dict[str, str] = {}
        self.refusals = dict(REFUSALS)
        """A playability status and its reason, by video id. A search still lists the video."""
        self.uploads: dict[tuple[str, int], tuple[bytes, float]] = {}
        """A stream's own bytes and seconds, by video id and itag."""
        self.mood = Mood()
        self._visits: dict[str, Counter[str]] = {}
        self._expired_through = {"expired403_": 1}
        names = [*(stream.file for stream in STREAMS.values()), *_FILES.values()]
        self._files = {name: (folder / name).read_bytes() for name in set(names)}

    def title(self, video_id: str) -> str:
        return self._video(video_id).title

    def channel(self, video_id: str) -> str:
        return self._video(video_id).channel

    def searchable(self) -> dict[str, Video]:
        """The catalogue, and every video that was given a title or a channel."""
        return VIDEOS | {video_id: self._video(video_id) for video_id in self.titles | self.channels}

    def seconds(self, video_id: str) -> int:
        return {"tenhours___": 36000, "livestream_": 0, "premiere___": 0}.get(video_id, self.song_seconds)

    def thumbnail(self, video_id: str) -> Json:
        return {"thumbnails": [{"url": f"{self.url}/vi/{video_id}/hq720.jpg", "width": 720, "height": 404}]}

    def content(self, video_id: str, itag: int) -> memoryview:
        if upload := self.uploads.get((video_id, itag)):
            return memoryview(upload[0])
        data = memoryview(self._files[_FILES.get((video_id, itag), STREAMS[itag].file)])
        return data[: len(data) // 2] if video_id == "cutshort___" and STREAMS[itag].is_video else data

    def expire_urls(self, video_id: str) -> None:
        self._expired_through[video_id] = self._extractions(video_id)

    def has_expired(self, video_id: str, extraction: int) -> bool:
        return extraction <= self._expired_through.get(video_id, 0)

    def watch_data(self, video_id: str) -> Json:
        """What surrounds the player, which is where yt-dlp reads the channel's name."""
        owner = {"videoOwnerRenderer": {"title": {"simpleText": self.channel(video_id)}}}
        results = {"contents": [{"videoSecondaryInfoRenderer": {"owner": owner}}]}
        return {"contents": {"twoColumnWatchNextResults": {"results": {"results": results}}}}

    def player(self, video_id: str, client: str, signed_in: bool = False) -> Json:
        self._visits.setdefault(video_id, Counter())[client] += 1
        if refusal := self.refusals.get("botcheck___" if self.mood.wants_account and not signed_in else video_id):
            status, reason = refusal
            return {"playabilityStatus": {"status": status, "reason": reason}, "videoDetails": {"videoId": video_id}}
        details = {
            "videoId": "another____" if video_id == "ipblocked__" else video_id,
            "title": self.title(video_id),
            "author": self.channel(video_id),
            "lengthSeconds": str(self.seconds(video_id)),
            "isLive": video_id == "livestream_",
            "isLiveContent": video_id == "livestream_",
            "thumbnail": self.thumbnail(video_id),
        }
        if video_id == "premiere___":
            return {
                "playabilityStatus": {"status": "LIVE_STREAM_OFFLINE", "reason": "Premieres in 3 hours"},
                "videoDetails": details | {"isUpcoming": True},
            }
        streaming = self.mood.treat(client, self._streaming(video_id), self._format(video_id, MERGED_ITAG))
        return {
            "responseContext": {"visitorData": "visitor"},
            "playabilityStatus": {"status": "OK"},
            "videoDetails": details,
            "streamingData": {"expiresInSeconds": str(URL_LIFE_SECONDS), **streaming, **self._hls(video_id)},
            **({} if details["isLive"] else {"storyboards": self._storyboards()}),
            **(_advert() if video_id == "adwait_____" else {}),
        }

    def _video(self, video_id: str) -> Video:
        title = ODD_TITLE if video_id == "oddtitle___" else f"Test Artist - Song {video_id} (Karaoke Version)"
        video = VIDEOS.get(video_id, Video(title, CHANNEL))
        return replace(
            video, title=self.titles.get(video_id, video.title), channel=self.channels.get(video_id, video.channel)
        )

    def _extractions(self, video_id: str) -> int:
        # One extraction asks once as each of several clients, and may skip any of them.
        return max(self._visits.get(video_id, Counter()).values(), default=0)

    def _storyboards(self) -> Json:
        """yt-dlp counts these pictures as formats, which changes its words when there are no others."""
        return {"playerStoryboardSpecRenderer": {"spec": f"{self.url}/sb/$N|48#27#100#10#10#0#default#s"}}

    def _hls(self, video_id: str) -> Json:
        url = f"{self.url}/hls/{video_id}/{self._extractions(video_id)}/master.m3u8"
        return {"hlsManifestUrl": url} if self.mood.offers_hls or video_id == "hlsonly____" else {}

    def _streaming(self, video_id: str) -> Json:
        if video_id == "hlsonly____":
            return {}
        if video_id == "premerged__":
            return {"formats": [self._format(video_id, MERGED_ITAG)]}
        formats = []
        for itag in _ITAGS.get(video_id.rstrip(string.digits).ljust(11, "_"), _USUAL_ITAGS):
            plain = self._format(video_id, itag)
            formats += [plain] if STREAMS[itag].is_video else [*_rivals(video_id, plain), _original(video_id, plain)]
        return {"adaptiveFormats": formats}

    def _format(self, video_id: str, itag: int) -> Json:
        stream, now = STREAMS[itag], int(time.time())
        url = f"{self.url}/videoplayback?id={video_id}&itag={itag}&extraction={self._extractions(video_id)}"
        url += f"&expire={now + URL_LIFE_SECONDS}"
        if video_id == "adwait_____":
            url += f"&notbefore={now + AD_SECONDS}"
        is_huge = video_id == "hugesize___" and stream.is_video
        return {
            "itag": itag,
            "url": url,
            "mimeType": stream.mime,
            "contentLength": str(HUGE_BYTES if is_huge else len(self.content(video_id, itag))),
            "averageBitrate": len(self._files[stream.file]) * 8 // self.song_seconds,
            "approxDurationMs": str(round(1000 * self.uploads.get((video_id, itag), (b"", self.seconds(video_id)))[1])),
            **stream.fields,
        }


def _original(video_id: str, audio: Json) -> Json:
    if video_id == "dubbed_____":
        return audio | {"audioTrack": {"id": "vi.4", "displayName": "Vietnamese original"}}
    return audio


def _rivals(video_id: str, audio: Json) -> list[Json]:
    """Audio tracks that win over the original when one sorts by bit rate."""

    def rival(mark: str, extra_bits: int, **fields: Any) -> Json:
        bits = audio["averageBitrate"] + extra_bits
        return audio | {"url": f"{audio['url']}&{mark}=1", "averageBitrate": bits, **fields}

    if video_id == "dubbed_____":
        return [
            rival("dub", -5000, audioTrack={"id": "it.10", "displayName": "Italian", "audioIsDefault": False}),
            rival("dub", 5000, audioTrack={"id": "en.10", "displayName": "English", "audioIsDefault": True}),
        ]
    return [rival("drc", 5000, isDrc=True)] if video_id == "drc________" else []


def _advert() -> Json:
    placement = {
        "config": {"adPlacementConfig": {"kind": "AD_PLACEMENT_KIND_START"}},
        "renderer": {"instreamVideoAdRenderer": {"skipOffsetMilliseconds": AD_SECONDS * 1000}},
    }
    return {"adPlacements": [{"adPlacementRenderer": placement}]}
