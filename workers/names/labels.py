"""Tells labels, the words that describe an upload ("HD Karaoke Version"), from the words of a name."""

import re

from workers.names.channels import ANY_BRAND
from workers.names.cuts import MARK, PLAIN_MARK
from workers.names.spelling import any_word, fold

# All patterns here are for folded text.
KARAOKE = r"""
    [a-z]{0,12}karaoke[a-z]{0,8}|caraoke|karoake|karoke|kareoke|karaok|videoke|minus[ -]?one|off[ -]vocal
    |караоке|καραόκε|カラオケ|卡拉ok|ktv|伴奏|伴唱|노래방|คาราโอเกะ|كاريوكي|קריוקי|कराओके"""
BACKING_TRACK = r"""
    instrumental|backing ?tracks?|sing[ -]?along|(?:no|without) (?:lead |guide )?vocals?|sin voz|sem voz
    |tanpa vo[ck]al|base musicale|beat (?:chuan|goc|phoi)|минус(?:овка)?|반주"""

_CATALOGUE_NUMBER = r"(?:[a-z]{2,4}[ .-]?)?\d{5,}"

# No name has these, so they start a label wherever they stand.
_SURE = rf"""
    {ANY_BRAND}|{KARAOKE}|{BACKING_TRACK}|{MARK}|lyrics|lyric video|official (?:music |lyrics? )?(?:video|audio|mv)
    |video (?:oficial|officiel)|(?:con|com) letra|nhac song|hd|hq|4k|1080p|720p|歌ってみた|カバー|歌詞付き?"""
# These are labels just before a sure one: "Versión Karaoke", "Piano Karaoke".
_BEFORE = r"version|versao|versione|(?:un)?official|original|sd|piano|acoustic(?: guitar)?|pista|playback|midi|lirik"
# These are labels just after a sure one that opens the title. Few, because the name comes next.
_AFTER_OPENING = r"version|versao|beat(?! it)|lirik|lagu|playback"
# These are labels when nothing but labels surrounds them.
_FILLER = rf"""
    {_BEFORE}|{PLAIN_MARK}|ver|videos?|audio|music|musica|songs?|tracks?|lyric|letras?|paroles|testo|mv|m/v|cover
    |with|w|and|on|in|from|for|con|com|de|y|e|en|no|only|screen|on-screen|vocals?|key|full|band|new
    |best|high|quality|free|remaster(?:ed)?|clean|explicit|oficial|visuali[sz]er|cc|cdg|uvr|mr|inst|backing|lead
    |beat|tone|chuan|moi|hay|nhat|phoi|de hat|am thanh|nhac tre|nhac|cuc|dinh|espanol|english|(?:19|20)\d\d
    |sub|vietsub|no\. ?\d+|sing|along|style|{_CATALOGUE_NUMBER}"""

_BACKING = re.compile(any_word(f"{ANY_BRAND}|{KARAOKE}|{BACKING_TRACK}"))
_SURE_LABEL = re.compile(any_word(_SURE))
_ANY_LABEL = re.compile(any_word(f"{_SURE}|{_FILLER}"))
_OPENING = re.compile(rf"{any_word(_SURE)}(?:[\s,:+&]*{any_word(f'{_SURE}|{_AFTER_OPENING}')})*")
_CLOSING = re.compile(rf"(?:{any_word(f'{_BEFORE}|with')} ){{0,3}}{any_word(_SURE)}")
_LABEL_RUN = re.compile(rf"(?:\W*{_ANY_LABEL.pattern})*")
_ASIDE = re.compile(any_word(r"version|versao|ver|edit|official|video|audio|lyric|letra|cover|remaster(?:ed)?"))


def is_backing(text: str) -> bool:
    """Whether `text` announces a karaoke cut or a backing track."""
    return bool(_BACKING.search(fold(text)))


def has_label(text: str) -> bool:
    return bool(_SURE_LABEL.search(fold(text)))


def is_all_labels(text: str) -> bool:
    return not any(character.isalnum() for character in _ANY_LABEL.sub("", fold(text)))


def is_label_in_brackets(text: str) -> bool:
    """Whether bracketed words describe the upload, unlike those of "(I Can't Get No) Satisfaction"."""
    return has_label(text) or is_all_labels(f"({text})") or bool(_ASIDE.search(fold(text)))


def without_labels(closing: str) -> str:
    """The words that follow the labels at the start of `closing`, up to the next label."""
    run = _LABEL_RUN.match(fold(closing))
    return split_labels(closing[run.end() if run else 0 :])[1]


def split_labels(text: str) -> tuple[str, str, str]:
    """Splits `text` into the labels that open it, the name, and everything from the next label on."""
    folded = fold(text)
    opening = _OPENING.match(folded)
    start = opening.end() if opening else 0
    closing = _CLOSING.search(folded, start)
    end = closing.start() if closing else len(text)
    return text[:start], text[start:end], text[end:]
