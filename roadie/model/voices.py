"""A song without its singer, or with a quiet one: how it is asked for, and its id and title."""

import re
from enum import StrEnum

from roadie.model.keys import USUAL_CHANGES, split_key, with_key
from roadie.model.purposes import Pool
from roadie.model.tracks import Step

GUIDE_VOCAL, ORIGINAL = "Guide Vocal", "Original, with vocals"
"""The remarks of versions that have a singer."""
LYRIC_VIDEO = "Lyrics"


class Voice(StrEnum):
    OFF = "off"
    LOW = "low"


class Picture(StrEnum):
    """The best first."""

    HAS_WORDS = ""
    GETS_WORDS = "_words"
    NO_WORDS = "_bare"


REMARKS = {Voice.OFF: "Voice removed", Voice.LOW: "Voice turned down"}
_OF_PICTURE = {Picture.HAS_WORDS: "", Picture.GETS_WORDS: ", words added", Picture.NO_WORDS: ", no words on screen"}
_ASKED_AS = {Voice.OFF: "no vocals", Voice.LOW: "guide vocals"}
_ASKED = re.compile(
    r"(?<=\S),?\s+(?:[-–]\s+)?[(\[]?(?:(?:no|without)\s+vocals?|(?P<low>(?:with\s+)?guide\s+vocals?))[)\]]?"
    r"(?:,?\s+(?P<key>low|high)er(?: key)?)?(?:,?\s+(?:karaoke|please|pls))?,?$",
    re.IGNORECASE,
)

VOICES = {
    (voice, picture): Step(
        name=f"voice.{voice}{picture}",
        remark=REMARKS[voice] + _OF_PICTURE[picture],
        rewords=(ORIGINAL, "Original"),
        asked_as=_ASKED_AS[voice],
        pool=Pool.VOICE,
    )
    for voice in Voice
    for picture in Picture
}


def split_voice(text: str) -> tuple[str, Voice | None]:
    """The text without what its end asks of the voice. A key may stand before that or after it, and stays."""
    words = split_key(text)[0]
    if not (found := _ASKED.search(words)):
        return text, None
    semitones = USUAL_CHANGES.get(f"{found['key']}er key".title(), 0)
    return with_key(words[: found.start()], semitones) + text[len(words) :], Voice.LOW if found["low"] else Voice.OFF


def split_wishes(text: str) -> tuple[str, str]:
    """The words, and all that their end asks for, spelt in one way."""
    rest, voice = split_voice(text)
    words, semitones = split_key(rest)
    return words, with_key(f" {_ASKED_AS[voice]}" if voice else "", semitones)
