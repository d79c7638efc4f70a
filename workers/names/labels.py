"""Tells labels, the words that describe an upload ("HD Karaoke Version"), from the words of a name."""

import re

from workers.names.channels import ANY_BRAND
from workers.names.cuts import MARK, PLAIN_MARK
from workers.names.spelling import any_word, fold, squash

# All patterns here are for folded text.
KARAOKE = r"""
    [a-z]{0,12}karaoke[a-z]{0,8}|caraoke|karoake|karoke|kareoke|karaok|videoke|minus[ -]?one|off[ -]vocal
    |караоке|καραόκε|カラオケ|ニコカラ|卡拉ok|ktv
    |(?:原版)?伴[奏唱]版?|노래방|คาราโอเกะ|كاريوكي|קריוקי|कराओके"""
BACKING_TRACK = r"""
    instrumental|backing ?tracks?|sing[ -]?along|(?:no|without) (?:lead |guide )?vocals?|sin voz|sem voz
    |tanpa vo[ck]al|base musicale|beat (?:chuan|goc|phoi)|минус(?:овка)?|반주
    |sans voix|senza voce|ohne gesang|zonder zang|bez wokalu|без (?:вокала|голоса)|オフボーカル|ボーカル(?:なし|無し)
    |[纯純]音[乐樂]|[无無去]人[声聲]"""

_CATALOGUE_NUMBER = r"(?:[a-z]{2,4}[ .-]?)?\d{5,}|[a-z]{2}\.\d{3,4}|(?:track )?no\. ?\d+"

# No name has these, so they start a label wherever they stand.
_SURE = rf"""
    {ANY_BRAND}|{KARAOKE}|{BACKING_TRACK}|{MARK}|(?:scrolling )?lyrics|lyric video
    |official (?:music |lyrics? )?(?:video|audio|mv)|video (?:oficial|officiel)|(?:con|com|c/) ?letra|nhac song
    |hd|hq|4k|1080p|720p|歌ってみた|カバー|歌[詞词](?:付き?)?"""
# These are labels just before a sure one: "Versión Karaoke", "Piano Karaoke".
_BEFORE = r"version|versao|versione|(?:un)?official|original|sd|piano|acoustic(?: guitar)?|pista|playback|midi|lirik"
# These are labels just after a sure one that opens the title. Few, because the name comes next.
_AFTER_OPENING = r"version|versao|beat(?! it)|lirik|lagu|playback"
# These are labels when nothing but labels surrounds them.
_FILLER = rf"""
    {_CATALOGUE_NUMBER}|{_BEFORE}|{PLAIN_MARK}
    |ver|videos?|audio|music|musica|songs?|tracks?|lyric|letras?|paroles|testo|mv|m/v|cover
    |with|w|and|on|in|from|for|con|com|de|y|e|en|no|only|screen|on-screen|vocals?|key|full|band|new
    |best|high|quality|free|remaster(?:ed)?|oficial|visuali[sz]er|cc|cdg|uvr|mr|inst|backing|lead
    |beat|tone|chuan|moi|hay|nhat|phoi|de hat|am thanh|nhac tre|nhac|cuc|dinh|(?:19|20)\d\d
    |sub|vietsub|sing|along|style|音[乐樂]|拼音|pinyin|eng|हिंदी"""

_BACKING = re.compile(any_word(f"{ANY_BRAND}|{KARAOKE}|{BACKING_TRACK}"))
_SURE_LABEL = re.compile(any_word(_SURE))
_ANY_LABEL = re.compile(any_word(f"{_SURE}|{_FILLER}"))
_LEAD_IN = rf"(?:{any_word(f'{_BEFORE}|with')} ){{0,3}}"
_OPENING = re.compile(
    rf"(?:full )?{_LEAD_IN}{any_word(_SURE)}(?:[\s,:+&]*(?:{_LEAD_IN}{any_word(_SURE)}|{any_word(_AFTER_OPENING)}))*"
)
_CLOSING = re.compile(_LEAD_IN + any_word(_SURE))
_ASIDE = re.compile(any_word(r"version|versao|ver|edit|official|video|audio|lyric|letra|cover|remaster(?:ed)?"))


def is_backing(text: str) -> bool:
    """Whether `text` announces a karaoke cut or a backing track."""
    return bool(_BACKING.search(fold(text)))


def has_label(text: str) -> bool:
    return bool(_SURE_LABEL.search(fold(text)))


def is_all_labels(text: str) -> bool:
    return not any(character.isalnum() for character in _ANY_LABEL.sub("", fold(text)))


def describes_upload(aside: str) -> bool:
    """Whether an aside is about the upload, unlike the brackets of "(I Can't Get No) Satisfaction"."""
    return has_label(aside) or is_all_labels(f"({aside})") or bool(_ASIDE.search(fold(aside)))


def unknown_words(text: str) -> list[str]:
    """Each run of words in `text` that no label accounts for."""
    for label in _ANY_LABEL.finditer(fold(text)):
        text = text[: label.start()] + "|" * len(label[0]) + text[label.end() :]
    return [run.strip(" .:&/+-\"'") for run in re.split(r"[|,()\[\]]", text) if squash(run)]


def split_labels(text: str) -> tuple[str, str, str]:
    """Splits `text` into the labels that open it, the name, and everything from the next label on."""
    folded = fold(text)
    opening = _OPENING.match(folded)
    start = opening.end() if opening else 0
    closing = _CLOSING.search(folded, start)
    end = closing.start() if closing else len(text)
    return text[:start], text[start:end], text[end:]
