"""Finds the songs in a chat that was pasted or exported from a messenger."""

import re
from dataclasses import replace
from itertools import pairwise

from roadie.preloads.lines import NAMES_A_SONG, Dropped, Entry, is_comment, songs_in, without_mark

_TIME = r"(?:[上下]午|午[前後]|오[전후] )?\d\d?[:.]\d\d(?:[:.]\d\d)?(?: ?[ap]\.? ?m\b\.?)?"
_DAY = r"(?:\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\.?|today|yesterday|heute|gestern|hoy|ayer|\w{3,9} \d\d?, \d{4})"
_STAMP = rf"(?:{_DAY},? (?:(?:at|um|à|a las) )?)?{_TIME}(?:, {_DAY})?"
_CLOCK = re.compile(r"\d\d?:\d\d\W[AP]M")
_EXPORTED = re.compile(rf"{_DAY},? {_TIME} - (?!.* - )", re.I)
_SPEAKER = r"[^:,;|\t]{1,40}?"
# The speaker is missing where the messenger itself speaks.
_MESSAGE = re.compile(rf"(?:\[{_STAMP}\] ?|{_STAMP}(?: [-–] | ))(?:(?:{_SPEAKER}:|<\S+>)(?: |$)(?P<said>.*))?", re.I)
# Above a message. Not "Africa [4:55]" or "Africa 04:55", which give a song's length.
_HEAD = re.compile(rf"(?:{_SPEAKER}(?:,? \[| [—–] |  +| (?!\d+[:.]\d\d$))|\[)?(?!\d[:.]\d\d\]?$){_STAMP}\]?:?", re.I)
# A verb is needed, since "I want it that way" and "Can I get a witness" are songs.
_LEAD_IN = re.compile(
    r"^(?:(?:hi|hey|ok|okay|oh|ooh|also|and|please|pl[sz]|@\S+)\W+)*(?:"
    r"(?:can|could|may) (?:i|we|you|u) (?:please |also )*(?:do|sing|add|play|queue|(?:get|have)(?! a | this))"
    r"|(?:i|we)(?:['’]?ll| will|['’]?m gonna| wanna| want to|(?:['’]d| would) (?:like|love) to) (?:do|sing|take)"
    r"|i['’]?m (?:doing|singing)|i['’]d like(?! to)|(?:put|sign) me (?:down|up) for|dibs on|how about"
    r"|add(?! it up)|request:|my song(?: is|:)|for me:) ",
    re.I,
)
_SIGN_OFF = re.compile(r"(?:(?<!please)(?<!-),? (?:for me )?(?:please|pl[sz]|thanks|thx|lol))?[^\w)\]'’\"”]*$", re.I)
# Only what names no song: "Hello", "Sorry", "Thank you" and "Yeah!" all do.
_CHATTER = re.compile(
    r"(?:(?:lo+l|lmf?ao|a?(?:h[ae]|ja){2,}h?|omg|ok(?:ay)?|k|thanks|thx|ty|hi+|hey+|bye|ye[sp]|yay|nope|same|nice|cool"
    r"|sure|great|wow|brb|omw|(?:hello|thank you|good morning)(?=\W+(?:all|every|guys))|all|everyone|guys)\b\W*)+"
    r"|<[^<>]+>|(?:\w+ ){1,2}omitted|null|\+1|\[(?:photo|video|sticker|gif)\]|.*\(file attached\)|\d+ repl(?:y|ies).*"
    r"|(?:.*\b(?:end-to-end encrypted|was deleted|deleted this message|pinned a message|added you|joined using"
    r"|(?:joined|left|created|changed) (?:the |this )?(?:group|channel|server|subject))"
    r"|what time (?:does|do|are|should)|who(?:['’]?s| is) (?:coming|bringing|driving)|(?:i['’]?m )?running late"
    r"|see (?:you|u|ya) (?:at|there|all|soon)|sounds good|(?:good|great|nice) (?:choice|pick|one))\b.*",
    re.I,
)


def chat_entries(lines: list[str]) -> list[Entry]:
    """Empty unless the lines are a chat. Its times tell, since "Queen: Bohemian Rhapsody" looks like a message too."""
    texts = {at: re.sub("[\xa0\u202f]", " ", line).strip() for at, line in enumerate(lines, start=1) if line.strip()}
    heads = {at for at, text in texts.items() if _HEAD.fullmatch(text)}
    messages = {at: found["said"] for at, text in texts.items() if at not in heads and (found := _MESSAGE.match(text))}
    spoken = sum(map(bool, messages.values())) + sum(a in heads and b not in heads for a, b in pairwise(texts))
    # In WhatsApp's export, the lines about who joined may outnumber the messages.
    spoken += spoken and sum(not said and bool(_EXPORTED.match(texts[at])) for at, said in messages.items())
    # One time may be the list's own heading, and a video's track list has times too, from 0:00.
    if spoken < min(2, len(texts)) or spoken * 2 <= len(heads) + len(messages) or re.match(r"\[?0?0:00", lines[0]):
        return []
    # Slack may put the speaker and the time on lines of their own.
    heads |= {at - 1 for at in heads if _CLOCK.fullmatch(texts[at]) and not NAMES_A_SONG.search(texts.get(at - 1, ""))}
    said = (
        (at, messages.get(at, text) or "") for at, text in texts.items() if at not in heads and not is_comment(text)
    )
    return [it for at, text in said for it in _wished_for(Entry(at, text.removesuffix(" <This message was edited>")))]


def _wished_for(said: Entry) -> list[Entry]:
    words = _LEAD_IN.sub("", without_mark(said.text))
    # A video's id may end in a dash.
    words = words if "youtu" in words else _SIGN_OFF.sub("", words)
    if not words or (not NAMES_A_SONG.search(words) and (_CHATTER.fullmatch(words) or _CHATTER.fullmatch(said.text))):
        return [replace(said, dropped=Dropped.CHATTER)]
    return [replace(said, text=song) for song in songs_in(words, " and ", " or ", " & ")]
