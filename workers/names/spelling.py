"""Evens out the many ways to type a title, and knows the words that tell one cut of a song from another."""

import re
import unicodedata
from functools import lru_cache

from roadie.base.text import one_line
from roadie.model.voices import GUIDE_VOCAL

# YouTube allows 100 characters. The cut bounds the time that any pattern here can take.
MAX_LENGTH = 300

BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
FEATURING = re.compile(r" [(\[]?(?:ft|feat|featuring)\b.*", re.IGNORECASE)

_PLAIN_FORMS = str.maketrans("（）［］【】〔〕{}｜／⧸－–—―‒−＂“”„«»：", '()[][][]()|//------"""""":', "\ufe0e\ufe0f")

_WITHOUT = r"(?:no|without|w/o|sin|sem|sans|khong)"
_BACKING = r"(?:back(?:ing|ground|up) ?vocals?|bg?vs?|coros?|choeurs)"
_STEPS = r"(?:semitones?|semitonos?|(?:half|whole)[ -]steps?|tonos?|tons)"
_SO_MANY_STEPS = rf"(?:(?:\d|an?|one|two|three) )?{_STEPS}"

# Patterns for folded text, with their labels. A span goes to the first pattern that matches it.
_MARKS = {
    r"(?:key|tone|tono|tom|pitch|キー) ?:? ?(?P<value>[+-]\d\d?)": "Key {}",
    r"(?P<value>[+-]\d\d?) ?(?:keys?|semitones?|semitonos?|tons?|half steps?|키)": "Key {}",
    r"key(?: of|:) (?P<value>[a-g][#b♯♭]?m?)(?: major)?": "Key of {}",
    r"(?:tone|giong|beat) nam (?:thap|tram)|lower male key|male lower key": "Lower Male Key",
    r"(?:tone|giong|beat) nu (?:thap|tram)|lower female key|female lower key": "Lower Female Key",
    r"""female (?:key|version|tone|pitch)|(?:tone|giong|beat) nu|tono (?:de )?mujer|tom feminino
        |nada (?:wanita|cewek)|여자 ?키|女性キー|女[調调]""": "Female Key",
    r"""male (?:key|version|tone|pitch)|(?:tone|giong|beat) nam|tono (?:de )?hombre|tom masculino
        |nada (?:pria|cowok)|남자 ?키|男性キー|男[調调]""": "Male Key",
    r"""(?:in a )?low(?:er|ered)? (?:key|pitch|tone)|降(?:key|[调調])
        |tone thap|ha tone|tono (?:mas )?bajo|tom baixo|nada rendah""": "Lower Key",
    r"""(?:in a )?high(?:er)? (?:key|pitch|tone)|升(?:key|[调調])
        |tone cao|tono (?:mas )?alto|tom alto|nada tinggi""": "Higher Key",
    rf"(?:minus|down) \d {_STEPS}|key down(?: \d)?|{_SO_MANY_STEPS} (?:down|lower|abajo|abaixo)": "Lower Key",
    rf"(?:plus|up) \d {_STEPS}|key up(?: \d)?|{_SO_MANY_STEPS} (?:up|higher|arriba|acima)": "Higher Key",
    r"(?P<value>(?:19|20)\d\d) version": "{} Version",
    r"original key|tone goc|tono original|tom original|原曲 ?(?:key|キー)|원키": "Original Key",
    r"(?:fe)?male (?:part|vocals?) only|(?:fe)?male part": "{}",
    rf"{_WITHOUT} {_BACKING}|wobgv": "No Backing Vocals",
    rf"(?:(?:with|w/?|con|com|avec) ?)?{_BACKING}|co be|코러스": "Backing Vocals",
    rf"{_WITHOUT} (?:guide )?melody|ガイド(?:メロディー?|メロ)?(?:なし|無し)|멜로디 ?제거": "No Melody",
    r"guide melody|with melody|ガイド(?:メロディー?|メロ)?(?:あり|有り|付き?)": "Guide Melody",
    r"""w(?:ith |[-/._ ] ?)?(?:lead |guide )?voc(?:als?)?|wvox|con guia|guide vocals?
        |vocal (?:guide|version|reference|demo|\d\d?%)
        |(?<=[(\[])(?:w?v|vr|vox|demo|guide|(?:lead |full )?vocals?)(?=[)\]])|(?<=[(\[])原唱(?=[)\]])
        |co[nm] (?:voz|voce)(?: gui[ad]a?)?|voz guia|avec (?:la )?(?:voix|chant)|mit gesang
        |с вокалом|[導导]唱""": GUIDE_VOCAL,
}
# Single words that songs are named with too ("Piano Man"), so they count only among other labels.
_PLAIN_MARKS = {
    r"piano|ピアノ|피아노": "Piano",
    r"acoustic|acustic[oa]|akustik|unplugged": "Acoustic",
    r"guitar": "Guitar",
    r"duet|dueto|duo|song ca": "Duet",
    r"female|mujer": "Female Key",
    r"male|hombre": "Male Key",
    r"lower": "Lower Key",
    r"higher": "Higher Key",
    r"live|en vivo|ao vivo": "Live",
    r"spanish|espanol": "Spanish",
    r"english|clean|explicit": "{}",
    r"remix|slow(?:ed)?|fast|sped up|reggae|jazz|bossa nova|rock|cha cha(?: cha)?|rumba|bolero|koplo": "{}",
    r"(?:(?<=\()|(?<=\( ))(?P<value>[a-g][#b]?m?)(?= ?\))": "Key of {}",
    r"(?<![^ (\[])(?P<value>[+-][1-9])(?![^ )\]])": "Key {}",
}

MARK = "|".join(_MARKS).replace("?P<value>", "?:")
PLAIN_MARK = "|".join(_PLAIN_MARKS).replace("?P<value>", "?:")


def tidy(text: str) -> str:
    """One line of bounded length, with plain brackets, dashes and quotes, and nothing invisible."""
    return one_line(text[:MAX_LENGTH].translate(_PLAIN_FORMS))


def fold(text: str) -> str:
    """Lower case without Latin accents. It keeps the length, so a match in it is a span of `text` too."""
    return text.lower() if text.isascii() else "".join(map(_fold_letter, text))


def squash(text: str) -> str:
    """Folded letters and digits alone, so that "Vocal-Star" equals "vocalstar"."""
    return re.sub(r"[\W_]", "", fold(text))


def any_word(alternatives: str) -> str:
    """A pattern for folded text that matches whole Latin words, and other scripts anywhere."""
    whole = r"(?:(?<![a-z0-9'’])|(?![a-z0-9])){}(?:(?![a-z0-9'’])|(?<![a-z0-9]))"
    return whole.format("(?:" + re.sub(r"\s*\n\s*", "", alternatives) + ")")


@lru_cache(maxsize=4096)
def _fold_letter(letter: str) -> str:
    base = unicodedata.normalize("NFKD", letter)[0].lower()[0].replace("đ", "d")
    return base if base.isascii() and base.isalnum() else letter.lower()[0]


_PATTERNS = [(re.compile(any_word(pattern)), label) for pattern, label in (_MARKS | _PLAIN_MARKS).items()]


def cut_marks(labels: str) -> list[str]:
    """What the labels around a name say about this cut, in a fixed order and in English."""
    unread = fold(labels)
    marks = []
    for pattern, label in _PATTERNS:
        if match := pattern.search(unread):
            marks.append(label.format((match.groupdict().get("value") or match[0]).capitalize()))
            unread = pattern.sub("|", unread)
    return list(dict.fromkeys(marks))
