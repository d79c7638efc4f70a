"""Reads free-form titles: the song's name, and whether it is the karaoke cut that someone asked for."""

from workers.names.cleaning import Name, clean_name
from workers.names.matching import Candidate, Match, is_original, karaoke_rank, match, with_karaoke_word

__all__ = ["Candidate", "Match", "Name", "clean_name", "is_original", "karaoke_rank", "match", "with_karaoke_word"]
