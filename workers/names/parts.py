"""Takes a video's title apart: its names, and the labels such as "HD Karaoke Version" or a brand."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from workers.names.spelling import BRACKETS, MARK, PLAIN_MARK, any_word, fold, squash

# All patterns here are for folded text.
KARAOKE = r"""
    [a-z]{0,12}karaoke[a-z]{0,8}|caraoke|karoake|karoke|kareoke|karaok|videoke|minus[ -]?one|off[ -]vocal
    |караоке|καραόκε|カラオケ|ニコカラ|卡拉ok|ktv
    |(?:原版)?伴[奏唱]版?|노래방|คาราโอเกะ|كاريوكي|קריוקי|कराओके"""
BACKING_TRACK = r"""
    instrumental|backing ?tracks?|sing[ -]?along|(?:no|without|w[-/]?o) (?:lead |guide )?vocals?|sin voz|sem voz
    |tanpa vo[ck]al|base musicale|beat (?:chuan|goc|phoi)|минус(?:овка)?|반주
    |sans voix|senza voce|ohne gesang|zonder zang|bez wokalu|без (?:вокала|голоса)|オフボーカル|ボーカル(?:なし|無し)
    |[纯純]音[乐樂]|[无無去]人[声聲]"""

_CATALOGUE_NUMBER = r"(?:[a-z]{2,4}[ .-]?)?\d{5,}|[a-z]{2}\.\d{3,4}|(?:track )?no\. ?\d+"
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
_LEAD_IN = rf"(?:{any_word(f'{_BEFORE}|with')} ){{0,3}}"
_ASIDE = re.compile(any_word(r"version|versao|ver|edit|official|video|audio|lyric|letra|cover|remaster(?:ed)?"))


_CREDIT_PHRASE = any_word(r"""
    in the style of|(?:as )?made (?:popular|famous) by|(?:as )?populari[sz]ed by|(?:originally |as )?performed by
    |originally by|original song by|(?:al|en el) estilo de|no estilo de|dans le style de|rendu celebre par
    |nello stile di|im stil von""")
_CREDIT = re.compile(rf'{_CREDIT_PHRASE}:? ?(?:"(?P<quoted>[^"]+)"|(?P<bare>(?:(?! - )[^()\[\]|])+))')
_CLUTTER = re.compile(r"\.(?:mp[34g]|avi|wmv|mkv|mov|flv|webm)$|(?<!\S)[#@][^\W\d][^\s(\[]*", re.IGNORECASE)
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SEPARATOR = rf" -+(?!\d\b)|-+ |--+|[|•·]| [/~_*:]+ |//|(?<=[{_CJK})])[/-]|[/-](?=[{_CJK}])|(?=[《「『])|(?<=[》」』])"
_LETTER_AS_BAR = re.compile(r" l | I (?=(?i:karaoke))")
_BRACKETS_OR_SEPARATOR = re.compile(rf"(?P<brackets>{BRACKETS.pattern})|{_SEPARATOR}")
_EDGES = " -:,;*~_/+="


@dataclass(frozen=True)
class Brand:
    name: str
    pattern: str
    """How the brand signs its channel or titles, in folded text."""
    song_first: bool | None
    """None for a brand that uses both orders."""


BRANDS = (
    Brand("Sing King", r"sing ?king", song_first=False),
    Brand("KaraFun", r"karafun", song_first=True),
    Brand("Stingray", r"stingray karaoke|the karaoke channel", song_first=None),
    Brand("Party Tyme", r"party ?tyme", song_first=False),
    Brand("Zoom", r"zoom ?karaoke", song_first=False),
    Brand("Sunfly", r"sunfly", song_first=None),
    Brand("Vocal Star", r"vocal[ -]?star", song_first=False),
    Brand("CC Karaoke", r"cc karaoke", song_first=False),
    Brand("ObsKure", r"obskure", song_first=False),
    Brand("Karaokanta", r"karaokanta", song_first=False),
    Brand("FakeyOke", r"fakeyoke", song_first=False),
    Brand("EdKara", r"edkara", song_first=False),
    Brand("Musisi", r"musisi karaoke", song_first=True),
    Brand("EasyKaraoke", r"easykaraoke", song_first=True),
    Brand("Sing2Piano", r"sing2piano", song_first=None),
    Brand("Sing2Guitar", r"sing2guitar", song_first=None),
    Brand("Atomic", r"atomic karaoke", song_first=True),
    Brand("KaraokeyTV", r"karaokey ?tv", song_first=True),
    Brand("CoversPH", r"coversph", song_first=True),
    Brand("Mi Balmz", r"mi balmz", song_first=True),
    Brand("PRO music COVER", r"pro music cover", song_first=True),
    Brand("CurtainUp", r"curtainup", song_first=True),
    Brand("My All Time", r"my all time karaoke", song_first=True),
    Brand("Puro Mariachi", r"puro mariachi karaoke", song_first=True),
    Brand("Karsing", r"karsing", song_first=True),
    Brand("TJ", r"tj ?(?:karaoke|노래방)", song_first=True),
    Brand("KY", r"ky ?(?:karaoke|entertainment)|금영 ?노래방|ky ?금영", song_first=True),
    Brand("JOYSOUND", r"joysound", song_first=True),
)


ANY_BRAND = "|".join(brand.pattern for brand in BRANDS)


_PATTERNS = {brand: re.compile(any_word(brand.pattern)) for brand in BRANDS}


def find_brand(title: str, channel: str) -> Brand | None:
    """The brand that runs the channel or, failing that, signs the title."""
    for text in (fold(channel), fold(title)):
        for brand, pattern in _PATTERNS.items():
            if pattern.search(text):
                return brand
    return None


# No name has these, so they start a label wherever they stand.
_SURE = rf"""
    {ANY_BRAND}|{KARAOKE}|{BACKING_TRACK}|{MARK}|(?:scrolling )?lyrics|lyric video
    |official (?:music |lyrics? )?(?:video|audio|mv)|video (?:oficial|officiel)|(?:con|com|c/) ?letra|nhac song
    |hd|hq|4k|1080p|720p|歌ってみた|カバー|歌[詞词](?:付き?)?"""

_BACKING = re.compile(any_word(f"{ANY_BRAND}|{KARAOKE}|{BACKING_TRACK}"))


_SURE_LABEL = re.compile(any_word(_SURE))


_ANY_LABEL = re.compile(any_word(f"{_SURE}|{_FILLER}"))


_OPENING = re.compile(
    rf"(?:full )?{_LEAD_IN}{any_word(_SURE)}(?:[\s,:+&]*(?:{_LEAD_IN}{any_word(_SURE)}|{any_word(_AFTER_OPENING)}))*"
)


_CLOSING = re.compile(_LEAD_IN + any_word(_SURE))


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


@dataclass(frozen=True)
class Part:
    """A stretch of a title's words."""

    text: str
    gap: str
    """The separators and labels since the previous part."""


@dataclass(frozen=True)
class Anatomy:
    parts: tuple[Part, ...]
    """What may name a song or an artist."""
    credit: str | None
    """The artist, when a phrase such as "in the style of" names one."""
    labels: tuple[Part, ...]


def take_apart(title: str, channel: str) -> Anatomy:
    text, credit = _take_credit(_without_clutter(title))
    # On a karaoke cut, the channel's name is a signature. On an original it is usually the artist's.
    signature = squash(channel) if _says(channel) and is_backing(f"{title} {channel}") else None

    parts: list[Part] = []
    labels: list[Part] = []
    gap = ""
    for piece, boundary in _pieces(text):
        opening, name, closing = split_labels(piece)
        name = name.strip(_EDGES)
        is_signed = signature in (squash(piece), squash(name)) and (bool(parts) or is_backing(channel))
        if is_signed or not _is_name(name, len(parts), before=gap + opening, after=closing):
            labels.append(Part("" if is_signed else piece, gap))
            gap += f" {piece}"
        else:
            parts.append(Part(name, gap + opening))
            labels += [Part(opening, gap), Part(closing, gap)]
            gap = closing
            divider, rest, _ = split_labels(closing)
            if not is_all_labels(rest) and squash(rest) != signature:
                parts.append(Part(rest.strip(_EDGES), divider))
        labels.append(Part(boundary, ""))
        gap += boundary
    return Anatomy(tuple(parts), credit, tuple(labels))


def _is_name(words: str, found: int, *, before: str, after: str) -> bool:
    """Whether `words` may be a name, given how many were `found` already and the labels around them."""
    if not _says(words) or (found >= 2 and (after or describes_upload(words))):
        return False
    # "Maria - Karaoke 2" numbers the cut.
    if found and words.isdigit() and before[-1:].isalpha():
        return False
    # "1999" or "Music" is a song only where a song is expected: first, or right after "Artist - ".
    # Several words must repeat, as "On and On" does and "Full Band" doesn't.
    each = re.findall(r"\w+", fold(words))
    is_like_a_title = " " not in words or len(set(each)) < len(each)
    is_expected = found == 0 or (found == 1 and before.strip() == "-" and is_like_a_title)
    return is_expected or not is_all_labels(words)


def _says(text: str) -> bool:
    return bool(squash(text))


def _without_clutter(title: str) -> str:
    """Drops hashtags and a file ending, and turns emoji into separators, which is how they are used."""
    return "".join(
        "|" if unicodedata.category(character) == "So" and character not in "°©®™♭" else character
        for character in _LETTER_AS_BAR.sub(" | ", _CLUTTER.sub("", title))
    )


def _take_credit(text: str) -> tuple[str, str | None]:
    match = _CREDIT.search(fold(text))
    if not match:
        return text, None
    start, end = match.span("quoted" if match["quoted"] else "bare")
    opening, artist, closing = split_labels(text[start:end])
    return f"{text[: match.start()]}|{opening}{closing}{text[match.end() :]}", artist.strip(_EDGES) or None


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Each stretch of words, with the separator or bracketed label that ends it."""
    start = 0
    for match in _BRACKETS_OR_SEPARATOR.finditer(text):
        is_tag = match.start() == 0 and match[0].startswith("[")
        if match["brackets"] and not (is_tag or describes_upload(match[0][1:-1].strip())):
            continue
        yield text[start : match.start()].strip(), match[0]
        start = match.end()
    yield text[start:].strip(), ""
