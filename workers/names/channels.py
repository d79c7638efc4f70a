"""Karaoke brands, and the order in which each one writes its titles."""

import re
from dataclasses import dataclass

from workers.names.spelling import any_word, fold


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
