"""Every source, by the prefix of its ids. Searches list them in this order."""

from workers.sources.source import Source
from workers.sources.youtube.source import YouTube

SOURCES: dict[str, Source] = {
    "": YouTube(),
}


def source_of(external_id: str) -> Source:
    return SOURCES[external_id.rpartition(".")[0]]
