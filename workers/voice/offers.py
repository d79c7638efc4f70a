"""Which versions without a singer a search offers, and what each would have on its screen."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import structlog
from redis import RedisError

from roadie.model.failures import Failure
from roadie.model.own_files import File
from roadie.model.purposes import Pool
from roadie.model.tracks import Track, split_remarks
from roadie.model.versions import Misfit, Place, Version
from roadie.model.voices import GUIDE_VOCAL, LYRIC_VIDEO, VOICES, Picture, Voice
from roadie.services import Services
from roadie.settings.groups import VoiceSettings, load
from workers.names.cleaning import OF_RECORDS
from workers.names.matching import Rank, mentions_lyrics
from workers.voice import lyrics

log = structlog.get_logger()

_PATIENCE_SECONDS = 2
# More blemishes than any real version has.
_AFTER_THE_REAL = 100
_PICTURES = list(Picture)


def can_make(services: Services) -> bool:
    with suppress(RedisError):
        return bool(services.workers.processes(Pool.VOICE))
    return False


def sings_with_words(track: Track) -> bool:
    """The best kind to start from."""
    remarks = split_remarks(track.title)[1]
    return LYRIC_VIDEO in remarks or GUIDE_VOCAL in remarks


class Offers:
    """For one search's versions. Those in `named` are the one song that it names."""

    def __init__(self, services: Services, versions: Sequence[Version], named: Collection[str]) -> None:
        self._services, self._versions, self._named = services, versions, named
        self._files: dict[str, tuple[str, File]] = {}
        with suppress(RedisError):
            self._files = services.collection.behind([it.id for it in versions])

    def as_asked(self, voice: Voice, *, even_real_ones: bool = False) -> list[Version]:
        def is_real(it: Version) -> bool:
            is_guide = voice is Voice.LOW and GUIDE_VOCAL in it.track.title
            is_backing = self._is_karaoke(it) or it.misfit.kind == Rank.BACKING_TRACK
            return is_guide or (is_backing and not it.misfit.has_singer)

        made = self._made([it for it in self._versions if even_real_ones or not is_real(it)], voice)
        return [made.get(it.id, it) for it in self._versions]

    def best(self) -> list[Version]:
        """One version of the named song, if there is anything to make it from."""
        sources = [it for it in self._versions if it.id in self._named and it.misfit.kind != Rank.NOT_ONE_SONG]
        made = self._made(sources, Voice.OFF).values()
        return sorted(made, key=lambda it: (it.place is not Place.LIBRARY, it.misfit))[:1]

    def _is_karaoke(self, version: Version) -> bool:
        """Surely so. One of the owner's videos that has only a name may be anything."""
        _, file = self._files.get(version.id, ("", None))
        if file and (file.seconds or file.side):
            return True
        is_labelled = version.place is Place.YOUTUBE or bool(split_remarks(version.track.title)[1])
        return is_labelled and version.misfit.kind == Rank.KARAOKE and not version.misfit.has_singer

    def _picture(self, version: Version) -> Picture:
        _, file = self._files.get(version.id, ("", None))
        has_own_words = file is not None and bool(file.beside or mentions_lyrics(file.path))
        has_words = has_own_words or sings_with_words(version.track) or self._is_karaoke(version)
        return Picture.HAS_WORDS if has_words else Picture.NO_WORDS

    def _made(self, sources: Sequence[Version], voice: Voice) -> dict[str, Version]:
        """By their sources' ids."""
        pictures, theirs = {it.id: self._picture(it) for it in sources}, [it for it in sources if it.id in self._named]
        wishes_unmet = int(voice is Voice.LOW)  # Each source lacks the guide that was asked for.
        # LRCLIB is asked only about the one song, and only if no plain video of it has words.
        if not any(pictures[it.id] is Picture.HAS_WORDS and it.misfit.faults <= wishes_unmet for it in theirs):
            without = [it.track for it in theirs if pictures[it.id] is Picture.NO_WORDS]
            pictures |= dict.fromkeys(self._with_timed_words(without), Picture.GETS_WORDS)
        stored, made = set[str](), {}
        with suppress(RedisError):
            stored = self._services.index.present([VOICES[voice, p].id_after(it) for it in pictures for p in Picture])
        for source in sources:
            key, (_, kind, faults, blemishes) = source.id, source.misfit
            picture = next(it for it in Picture if it is pictures[key] or VOICES[voice, it].id_after(key) in stored)
            track = VOICES[voice, picture].applied_to(source.track)
            # Any real karaoke version goes first, unless it lacks the guide.
            if kind != Rank.NOT_ONE_SONG:
                kind = Rank.BACKING_TRACK if voice is Voice.OFF else Rank.KARAOKE
            # Words are timed to the record, which a music video often isn't.
            blemishes += picture is Picture.GETS_WORDS and not source.channel.endswith(OF_RECORDS)
            blemishes += _AFTER_THE_REAL * (1 + _PICTURES.index(picture))
            misfit = Misfit(False, kind, max(faults - wishes_unmet, 0), blemishes)
            place = Place.LIBRARY if track.external_id in stored else max(source.place, Place.FILES)
            made[key] = replace(source, track=track, misfit=misfit, place=place)
        return made

    def _with_timed_words(self, tracks: Sequence[Track]) -> list[str]:
        drawn, services = VOICES[Voice.OFF, Picture.GETS_WORDS], self._services
        if not (known := {drawn.id_after(it.external_id): it for it in tracks if it.artist and it.duration_seconds}):
            return []
        try:
            song, address = next(iter(known.values())), load(VoiceSettings).lyrics_url
            found = lyrics.look_up(services.redis, address, song, _PATIENCE_SECONDS)
            untried = [known[it] for it in known.keys() - services.unplayable.among(list(known))]
        except (Failure, RedisError) as error:
            log.warning("answering without drawn words", reason=str(error))
            return []
        return [it.external_id for it in untried if any(words.lasts_as_long_as(it) for words in found)]
