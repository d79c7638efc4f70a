"""Whether a song's streams are whole, judged from ffprobe's account of them."""

from typing import Any

# Don't turn parsing off to save time: only the parser finds a hole in a stream.
PROBE_ARGUMENTS = ("-count_packets", "-show_entries", "stream=codec_type,codec_name,duration,nb_frames,nb_read_packets")

_CODECS = {"video": "h264", "audio": "aac"}


def find_problem(streams: list[dict[str, Any]], seconds: float) -> str | None:
    # YouTube rounds lengths to seconds, and an upload's picture and sound may end a few seconds apart.
    shortest = seconds - min(max(2, seconds / 20), 10)
    for kind, codec in _CODECS.items():
        stream = next((it for it in streams if it.get("codec_type") == kind), None)
        if stream is None or stream.get("codec_name") != codec:
            return f"there is no {codec} {kind} stream"
        if (length := float(stream.get("duration", 0))) < shortest:
            return f"the {kind} stream lasts {length:.1f} s of {seconds:.0f} s"
        if int(stream.get("nb_read_packets", 0)) < max(int(stream.get("nb_frames", 0)), 1):
            return f"some of the {kind} stream's packets can't be read"
    return None
