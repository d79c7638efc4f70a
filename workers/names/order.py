"""Decides which of two parts is the song and which is the artist."""

import re

from workers.names.labels import Brand, has_label
from workers.names.parts import Part
from workers.names.spelling import FEATURING, any_word, fold, squash

# Shapes of a whole folded title that put the song first.
_SONG_FIRST_SHAPE = re.compile(r"^karaoke (?!version)\w|\| (?:karaoke version|version karaoke)|\(karaoke songs with")
# Vietnamese, Thai, Japanese, Korean, Indonesian and Filipino karaoke usually has the song first.
_SONG_FIRST_LANGUAGE = re.compile(
    r"[ăđơưĩũ\u1ea0-\u1ef9\u0e00-\u0e7f\u3040-\u30ff]|노래방|(?-i:PH)$"
    r"|\b(?:lirik|nada (?:pria|wanita)|videoke|minus one|opm|pinoy)\b",
    re.IGNORECASE,
)
# Words that are common in song titles and rare in artists' names.
_SONG_WORDS = re.compile(
    any_word(r"""
    i|you|your|me|my|we|us|it|is|are|be|to|in|on|for|this|that|what|when|how|all|not|love|heart|never|without|song
    |yourself|myself|baby|night|tonight|away|again|with|like|do|go|get|so|if|why|can|will|was|have|want|know|let|time
    |(?:some|every|any|no)(?:one|body|thing|where)|forever|always|there|here|where|she|her|him|our|say|tell|feel|come
    |[a-z]+in['’]|[a-z]+['’](?:t|m|re|ll|ve)|(?:it|that|what|let|she|he)['’]s
    |que|te|tu|mi|yo|se|un|una|amor|sin|por|para|ti|voce|nao|eu|meu|minha|uma|je|moi|toi|ich
    |si|como|cuando|quiero|vida|corazon|nada|mis|tus|pra|quem|sem|seu|sua|coracao|amore|che|non|pas|mon|amour|nicht
    |ako|ko|ka|mo|ang|ng|sa|na|ikaw|kita|aku|kau|cinta|hati|yang|yeu|khong""")
)
_SENTENCE_CASE = re.compile(r"[A-Z]\w* (?:\w+ )*[a-z]\w+")
_ARTIST_WORDS = re.compile(
    r"^(?:the \w+s|los \w+|\w+(?: \w+)? e \w+(?: \w+)?)$|^(?:grupo|banda|dj|mc) | [&x] "
    r"|\b(?:band|boys|brothers|sisters|orchestra)$"
)
# A common family name and one or two more characters.
_CHINESE_PERSON = re.compile(
    "[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林罗羅郑鄭梁谢謝宋唐许許韩韓冯馮邓鄧曹彭曾萧蕭田董潘袁蔡蒋蔣杜叶葉苏蘇]"
    "[\u4e00-\u9fff]{1,2}"
)
_PERSON = re.compile(
    any_word(r"""
    adam|alan|alejandro|alicia|amy|ana|andrea|andy|anne|antonio|barry|ben|bill|billy|bob|bobby|bonnie|brian|bruce|bruno
    |bryan|carlos|charlie|chris|christina|dan|daniel|david|dean|diana|don|ed|eddie|elton|eric|frank|gary|george|gloria
    |harry|jack|james|janet|jason|jennifer|jessica|jim|jimmy|joe|john|johnny|jon|jorge|jose|josh|juan|julio|justin|kate
    |katy|keith|kelly|kenny|kim|laura|lewis|linda|luis|luke|marc|marco|maria|mark|martin|michael|miguel|mike|neil|nick
    |nina|olivia|paul|pedro|peter|phil|ray|ricardo|richard|rick|ricky|robbie|robert|roberto|rod|roy|sam|sara|sarah
    |shawn|steve|stevie|taylor|tim|tina|tom|tony|vicente|willie""")
    + r"(?: [a-z'’.]+){1,2}(?:$|,)"
)
_OWN_CHANNEL = re.compile(r"official|oficial|vevo")


def song_comes_first(first: Part, second: Part, title: str, channel: str, brand: Brand | None) -> bool | None:
    """Weighs the signs for each order. None when they cancel out."""
    if owns(first.text, channel) or owns(second.text, channel):
        return owns(second.text, channel)
    # Labels follow the song: "Hello (Karaoke) - Adele".
    if has_label(second.gap):
        return True
    if brand and brand.song_first is not None:
        return brand.song_first
    weight = _custom(first, second, title, channel) + _songness(first.text) - _songness(second.text)
    return weight > 0 if weight else None


def sounds_like_a_song(words: str) -> bool:
    return bool(_SONG_WORDS.search(fold(words))) or words.endswith("?")


def sounds_like_an_artist(words: str) -> bool:
    folded = fold(words)
    return bool(_ARTIST_WORDS.search(folded) or _PERSON.match(folded) or _CHINESE_PERSON.fullmatch(words))


def owns(artist: str, channel: str) -> bool:
    """Whether `channel` is this artist's own, as "AdeleVEVO" is."""
    name, channel = squash(artist), squash(channel)
    return channel == name or (channel.startswith(name) and bool(_OWN_CHANNEL.search(channel)))


def _custom(first: Part, second: Part, title: str, channel: str) -> int:
    """What titles of this shape usually do: above zero for the song first, below for the artist first."""
    if FEATURING.search(first.text):
        return -3
    if _SONG_FIRST_SHAPE.search(fold(title)) or second.gap.strip() == "/":
        return 2
    if _SONG_FIRST_LANGUAGE.search(f"{title} {channel}") or second.gap.strip() == ":":
        return 1
    # Short capitals are as often a band: ABBA, AC/DC, BTS.
    if first.text.isupper() and not second.text.isupper() and len(squash(first.text)) > 5:
        return 1
    return -1


def _songness(words: str) -> int:
    if words[0] in '"《「『' or words[0] == words[-1] == "'":
        return 6
    # A guest is credited after a song as often as after an artist.
    words = FEATURING.split(words)[0]
    is_song = sounds_like_a_song(words) or bool(_SENTENCE_CASE.fullmatch(words))
    return 2 * (is_song - sounds_like_an_artist(words))
