"""What tells one cut of a song from another: key, voice, instrument, backing vocals."""

import re

from workers.names.spelling import any_word, fold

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
    r"low(?:er|ered)? (?:key|pitch|tone)|tone thap|ha tone|tono (?:mas )?bajo|tom baixo|nada rendah": "Lower Key",
    r"high(?:er)? (?:key|pitch|tone)|tone cao|tono (?:mas )?alto|tom alto|nada tinggi": "Higher Key",
    rf"(?:minus|down) \d {_STEPS}|key down(?: \d)?|{_SO_MANY_STEPS} (?:down|lower|abajo|abaixo)": "Lower Key",
    rf"(?:plus|up) \d {_STEPS}|key up(?: \d)?|{_SO_MANY_STEPS} (?:up|higher|arriba|acima)": "Higher Key",
    r"(?P<value>(?:19|20)\d\d) version": "{} Version",
    r"original key|tone goc|tono original|tom original|原曲 ?(?:key|キー)|원키": "Original Key",
    r"(?:fe)?male (?:part|vocals?) only|(?:fe)?male part": "{}",
    rf"{_WITHOUT} {_BACKING}": "No Backing Vocals",
    rf"(?:(?:with|w/|con|com|avec) ?)?{_BACKING}|co be|코러스": "Backing Vocals",
    rf"{_WITHOUT} (?:guide )?melody|ガイド(?:メロディー?|メロ)?(?:なし|無し)|멜로디 ?제거": "No Melody",
    r"guide melody|with melody|ガイド(?:メロディー?|メロ)?(?:あり|有り|付き?)": "Guide Melody",
    r"""with (?:lead |guide )?vocals?|guide vocals?|vocal (?:guide|version|\d\d?%)
        |co[nm] (?:voz|voce)(?: gui[ad]a?)?|voz guia|avec (?:la )?(?:voix|chant)|mit gesang
        |с вокалом|[導导]唱""": "Guide Vocal",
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
