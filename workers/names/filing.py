"""How collections file their songs: disc codes, track numbers, and names turned round for sorting."""

import re

from workers.names.order import sounds_like_a_song, sounds_like_an_artist

# Letters and a number are as often a band (UB40, Blink-182), so a code needs a track or a longer number.
_CODE = r"[a-z]{1,10}-?\d{1,7}[a-z]{0,3}(?:-\d{1,4}[a-z]?){1,2}|[a-z]{1,8}-?\d{4,9}|[a-z]{1,8}-?0\d\d|\d{5,9}"
_CODE_AND_TRACK = r"[a-z]{1,8} ?\d{3,7}(?: - |[ -])\d\d"
_OPENING_CODE = re.compile(
    rf"[\[(]?({_CODE_AND_TRACK}(?= - )|{_CODE})(?:[\])] ?-? ?| ?- ?| (?=.* - ))(?=\D|.*-)", re.IGNORECASE
)
_CLOSING_CODE = re.compile(rf"(?: - | ?[\[(])({_CODE})[\])]?$", re.IGNORECASE)
# Among three names, a looser shape will do.
_CODE_FIELD = re.compile(r"[A-Z]{1,8}[ -]?\d{2,7}|\d{3,7}(?:-\d{1,3})?")
_TRACK = re.compile(r"(?:track ?)?\d{1,3}(?:\. | - (?=.* - ))|0\d(?: - | ?[-.]| )|\d-\d\d (?:- )?", re.IGNORECASE)
_ARTICLE = re.compile(r"(.+), ?(the|an?|los|las|les|el)((?: [(\[&].*| (?:and|with|feat|ft)\b.*)?)", re.IGNORECASE)
_PARTNER = re.compile(r"( (?:&|\+|and|with|w/?|feat\.?|featuring|ft\.?|vs\.?) )", re.IGNORECASE)
_FAMILY_NAME_FIRST = re.compile(
    r"((?:(?:van|von|de|del|di|la|le|st\.?|mc) )?[^\s,\d]+(?: [js]r\.?)?), ?([^\s,\d]+(?: [^\s,\d]+)?)", re.IGNORECASE
)


def take_disc(name: str) -> tuple[str, str | None]:
    """The name without its track number and disc code, and that code."""
    if found := _OPENING_CODE.match(name):
        return _without_track(name[found.end() :]), found[1].replace(" - ", "-")
    name = _without_track(name)
    if (found := _CLOSING_CODE.search(name)) and (" - " in name[: found.start()] or not found[1][-5:].isdigit()):
        return name[: found.start()], found[1]
    fields = name.split(" - ")
    for place in (0, 1, 2) if len(fields) == 3 else ():
        if place != 1 and _CODE_FIELD.fullmatch(fields[place]):
            disc = fields.pop(place)
            return " - ".join(fields), disc
    return name, None


def article_first(name: str) -> str:
    """Turns "Way We Were, The" round."""
    found = "," in name and _ARTICLE.fullmatch(name)
    return f"{found[2]} {found[1]}{found[3]}" if found else name


def as_spoken(artist: str) -> str:
    """Turns "Knight, Gladys & The Pips" round."""
    if "," not in artist:
        return artist
    names = _PARTNER.split(artist)
    # "Earth, Wind & Fire" is a list.
    if len(names) == 3 and names[1].lower() in (" & ", " and ") and not re.search("[ ,]", names[2]):
        return article_first(artist)
    return "".join(_given_name_first(article_first(name)) for name in names)


def is_filed_as_person(name: str) -> bool:
    """Whether `name` is like "Murs, Olly", and unlike "Monday, Monday" or "Help Me, Rhonda"."""
    found = "," in name and _FAMILY_NAME_FIRST.fullmatch(article_first(_PARTNER.split(name)[0]))
    if not found or found[1] == found[2] or re.match(r"(?i)(?:hello|hey|goodbye|oh|yes|no|sorry),", name):
        return False
    return sounds_like_an_artist(f"{found[2]} {found[1]}") or not sounds_like_a_song(name)


def _given_name_first(name: str) -> str:
    found = _FAMILY_NAME_FIRST.fullmatch(name)
    return f"{found[2]} {found[1]}" if found and not found[2].lower().startswith(("the ", "jr", "sr")) else name


def _without_track(name: str) -> str:
    found = _TRACK.match(name)
    return name[found.end() :] if found else name
