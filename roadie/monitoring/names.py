"""The names of the songs on the board, which knows only their ids."""

from roadie.board import Overview
from roadie.board.titles import Titles
from roadie.library.index import Index
from roadie.model.keys import in_key, original_of


def song_names(overview: Overview, index: Index, titles: Titles) -> dict[str, str]:
    """The library's name comes first, since the owner may have corrected it."""
    subjects = {work.subject for work in overview.works} | {job.subject for job in overview.failures}
    originals = {subject: original_of(subject) for subject in subjects}
    wanted = [*subjects, *(original for original, semitones in originals.values() if semitones)]
    listed, found = index.get(wanted), titles.get(wanted)
    names = {}
    for subject, (original, semitones) in originals.items():
        for tracks in (found, listed):
            if subject in tracks or original in tracks:
                names[subject] = (tracks.get(subject) or in_key(tracks[original], semitones)).name
    return names
