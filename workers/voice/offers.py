"""Which versions without a singer a search offers, and what each would have on its screen."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import structlog
from redis import RedisError

from roadie.model.failures import Failure
from roadie.model.name_search import bare_name, folded
from roadie.model.own_files import File
from roadie.model.purposes import Pool
from roadie.model.tracks import Track, split_remarks, with_remark
from roadie.model.versions import Misfit, Place, Version
from roadie.model.voices import GUIDE_VOCAL, LYRIC_VIDEO, ORIGINAL, VOICES, Picture, Voice
from roadie.services import Services
from roadie.settings.groups import VoiceSettings, load
from workers.names import Candidate, Name
from workers.names.cleaning import OF_RECORDS
from workers.names.matching import Rank, is_lyric_video, is_not_the_record
from workers.voice import lyrics

log = structlog.get_logger()

_PATIENCE_SECONDS = 2
# More blemishes than any real version has.
_AFTER_THE_REAL = 100


def can_make(services: Services) -> bool:
    with suppress(RedisError):
        return bool(services.workers.processes(Pool.VOICE))
    return False


def is_real(version: Version) -> bool:
    """Karaoke or a backing track. A doubt about a word that Roadie doesn't know is no reason to make another."""
    return version.misfit.kind <= Rank.BACKING_TRACK and not Misfit.of(version.track).has_singer


def stored(services: Services, versions: Sequence[Version], voice: Voice) -> set[str]:
    with suppress(RedisError):
        return services.index.present(
            [VOICES[voice, picture].id_after(it.id) for it in versions for picture in Picture]
        )
    return set()


class Offers:
    """For one search's versions. `candidates` say what each is called where it was found."""

    def __init__(self, services: Services, versions: Sequence[Version], candidates: Mapping[str, Candidate]) -> None:
        self._services, self._versions, self._candidates = services, versions, candidates
        self._files: dict[str, File] = {}
        with suppress(RedisError):
            self._files = {key: file for key, (_, file) in services.collection.behind(list(candidates)).items()}

    def has_words_to_keep(self, song: Sequence[Version], voice: Voice | None) -> bool:
        """Whether a plain version of it has its words on the screen."""
        return any(self._picture(it) is Picture.HAS_WORDS and not self._faults(it, voice) for it in song)

    def as_asked(self, named: set[str], voice: Voice, *, even_real_ones: bool = False) -> list[Version]:
        def will_do(it: Version) -> bool:
            if voice is Voice.LOW and GUIDE_VOCAL in it.track.title:
                return True
            is_backing = self._is_karaoke(it) or self._candidates[it.id].kind is Rank.BACKING_TRACK
            return is_backing and is_real(it) and not it.misfit.has_singer

        made = self._made([it for it in self._versions if even_real_ones or not will_do(it)], named, voice)
        return [made.get(it.id, it) for it in self._versions]

    def for_a_miss(self, named: set[str]) -> list[Version]:
        """Karaoke that has the song's title and no other artist, as it may be the song, and the best to be made."""
        song = [it for it in self._versions if it.id in named]
        if not song or any(map(is_real, song)):
            return []
        title, artist = (
            bare_name(split_remarks(song[0].track.title)[0]),
            set(folded(song[0].track.artist or "").split()),
        )

        def may_be_the_song(it: Version) -> bool:
            has_artist = not it.track.artist or artist & set(folded(it.track.name).split()) - {"the", "and"}
            return is_real(it) and bool(has_artist) and f" {title} " in f" {folded(it.track.name)} "

        sources = [it for it in song if it.misfit.kind != Rank.NOT_ONE_SONG]
        made = self._made([it for it in sources if not is_not_the_record(self._candidates[it.id])], named, Voice.OFF)
        best = sorted(made.values(), key=lambda it: (it.place is not Place.LIBRARY, it.misfit))[:1]
        return [*filter(may_be_the_song, self._versions), *best]

    def _is_karaoke(self, version: Version) -> bool:
        """Surely so. One of the owner's videos that has only a name may be anything."""
        file, candidate = self._files.get(version.id), self._candidates[version.id]
        if not candidate.is_karaoke:
            return candidate.kind is Rank.KARAOKE
        remarks = split_remarks(version.track.title)[1]
        return bool(file and (file.seconds or file.side)) or bool(remarks and ORIGINAL not in remarks)

    def _picture(self, version: Version) -> Picture:
        has_words = self._is_karaoke(version) or LYRIC_VIDEO in split_remarks(version.track.title)[1]
        if file := self._files.get(version.id):
            has_words |= bool(file.beside) or is_lyric_video(Candidate(file.path, name=Name(file.title, file.artist)))
        return Picture.HAS_WORDS if has_words or is_lyric_video(self._candidates[version.id]) else Picture.NO_WORDS

    def _faults(self, source: Version, voice: Voice | None) -> int:
        """Other than lacking the guide, which the step makes."""
        lacks_guide = voice is Voice.LOW and GUIDE_VOCAL not in source.track.title
        has_guide = voice is not Voice.LOW and GUIDE_VOCAL in source.track.title
        return max(source.misfit.faults - lacks_guide - has_guide, 0) + is_not_the_record(self._candidates[source.id])

    def _made(self, sources: Sequence[Version], named: set[str], voice: Voice) -> dict[str, Version]:
        """By their sources' ids. Without a voice worker, only those that are in the library."""
        services, song = self._services, [it for it in sources if it.id in named]
        pictures, in_library = {it.id: self._picture(it) for it in sources}, stored(services, sources, voice)
        # LRCLIB is asked only about the one song.
        if (has_worker := can_make(services)) and not self.has_words_to_keep(song, voice):
            without = [it for it in song if pictures[it.id] is Picture.NO_WORDS]
            pictures |= dict.fromkeys(self._with_timed_words(without), Picture.GETS_WORDS)
        made = {}
        for source in sources:
            steps = {picture: VOICES[voice, picture] for picture in Picture}
            picture = next((it for it in steps if steps[it].id_after(source.id) in in_library), pictures[source.id])
            track = steps[picture].applied_to(self._labelled(source))
            # Any real karaoke version goes first, unless it lacks the guide.
            kind = Rank.BACKING_TRACK if voice is Voice.OFF else Rank.KARAOKE
            blemishes = source.misfit.blemishes + _AFTER_THE_REAL * (1 + list(Picture).index(picture))
            # Words are timed to the record, which a music video often isn't.
            blemishes += picture is Picture.GETS_WORDS and not source.channel.endswith(OF_RECORDS)
            faults = self._faults(source, voice) + 2 * (source.misfit.kind == Rank.NOT_ONE_SONG)
            place = Place.LIBRARY if track.external_id in in_library else max(source.place, Place.FILES)
            if has_worker or place is Place.LIBRARY:
                made[source.id] = Version(track, place, Misfit(False, kind, faults, blemishes), source.channel)
        with suppress(RedisError):  # An original is stored under the name that it has in these.
            services.titles.note(it.track for it in made.values())
        return made

    def _labelled(self, source: Version) -> Track:
        """Or the original, which joins the library too, would pass for karaoke there."""
        has_singer = source.place is Place.YOUTUBE and self._candidates[source.id].kind >= Rank.OTHER
        if has_singer and not Misfit.of(source.track).has_singer:
            return replace(source.track, title=with_remark(source.track.title, ORIGINAL))
        return source.track

    def _with_timed_words(self, sources: Sequence[Version]) -> list[str]:
        drawn, services = VOICES[Voice.OFF, Picture.GETS_WORDS], self._services
        records_first = sorted(sources, key=lambda it: not it.channel.endswith(OF_RECORDS))
        known = {
            drawn.id_after(it.id): it.track for it in records_first if it.track.artist and it.track.duration_seconds
        }
        if not known:
            return []
        try:
            song, address = next(iter(known.values())), load(VoiceSettings).lyrics_url
            found = lyrics.look_up(services.redis, address, song, _PATIENCE_SECONDS)
            untried = [known[it] for it in known.keys() - services.unplayable.among(list(known))]
        except (Failure, RedisError) as error:
            log.warning("answering without drawn words", reason=str(error))
            return []
        return [it.external_id for it in untried if any(words.lasts_as_long_as(it) for words in found)]
