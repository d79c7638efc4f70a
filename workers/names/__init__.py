"""Reads YouTube's free-form video titles: the song's name, and how likely the video is a karaoke cut."""

from workers.names.cleaning import Name, clean_name
from workers.names.searching import karaoke_rank, with_karaoke_word

__all__ = ["Name", "clean_name", "karaoke_rank", "with_karaoke_word"]
