"""Orders videos as loosely as YouTube does: popularity counts, and something always comes back."""

import difflib
import math
import re
import unicodedata
import zlib
from collections import Counter
from functools import cache

from sandbox.youtube.catalogue import Video

HIT_FACTOR = 2.5
LUCK = 0.3
_EXCLUSION = re.compile(r'"[^"]*"|(?<!\S)-+(\w+)')
# Chinese and Japanese have no spaces, so each character counts as a word.
_UNSPACED = r"\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


def rank(videos: dict[str, Video], query: str) -> list[str]:
    """Every id, best first. Outside quotes, "-word" leaves out the videos that have that word."""
    unwanted = _words(" ".join(_EXCLUSION.findall(query)))
    words = {video_id: _words(f"{video.title} {video.channel}") for video_id, video in videos.items()}
    counts = Counter(word for each in words.values() for word in each)
    wanted = {_respelled(word, counts) for word in _words(query) - unwanted}

    def score(video_id: str) -> tuple[float, float]:
        shared = math.fsum(math.log(len(videos) / counts[word]) for word in wanted & words[video_id])
        luck = zlib.crc32(ascii((video_id, sorted(wanted))).encode()) / 2**32
        return shared * (HIT_FACTOR if videos[video_id].is_hit else 1) * (1 + LUCK * luck), luck

    return sorted((it for it in videos if unwanted.isdisjoint(words[it])), key=score, reverse=True)


@cache
def _words(text: str) -> frozenset[str]:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return frozenset(_WORD.findall("".join(it for it in letters if not unicodedata.combining(it))))


def _respelled(word: str, known: Counter[str]) -> str:
    return word if word in known else next(iter(difflib.get_close_matches(word, known, 1, 0.8)), word)
