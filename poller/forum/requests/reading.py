"""Finds the songs that a post asks for in its author's own words.

Anyone on the forum writes this input, so no step may take more than linear time.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from roadie.model.links import Link, find_links

# Stands where inline code was, so that the text after it doesn't seem to start a line.
CODE_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"

# Without its rule for `>` quotes, which takes quadratic time over quotes that alternate with plain lines.
_MARKDOWN = MarkdownIt("zero").enable(["code", "fence", "heading", "list", "backticks", "escape"])

_NEW_BLOCK = r" *(?:\d{1,9}[.)] |(?=\[/?(?:quote|code)\b))"
# A quote takes in the plain lines straight below it, with or without their own `>`.
_QUOTE = rf" *>[> ]*+(?:.+(?:\n(?! *>|{_NEW_BLOCK}).*)*|(?:\n    .*)*)"
_PARAGRAPH_BREAK = re.compile(rf"^(?:{_QUOTE}|{_NEW_BLOCK})", re.IGNORECASE | re.MULTILINE)
_TAG = re.compile(
    r'\[(/?)(quote|code)(?:="[^"\n]*+"|[= ][^\[\]\n]*+)?\]|<(/?)(blockquote|code|pre)(?: [^<>]*+)?>', re.IGNORECASE
)

# Anything longer is a sentence that happens to start with "request:".
MAX_QUERY_LENGTH = 200

_REQUEST_LINE = re.compile(r"(?:@[\w.-]++[,:]? )*+[*_]{0,3}(?:song )?request[*_]{0,3} ?[:：](.*)", re.IGNORECASE)
# As in ":heart:" or, with a skin tone, ":wave:t3:".
_EMOJI_CODE = re.compile(r"(?<!\w):[a-z0-9_+-]++:(?:t[1-6]:)?")


def own_lines(raw: str) -> list[str]:
    """The lines of prose, without their indentation, list markers and backslash escapes."""
    # A heading keeps its "#", since "# Request: the rules" asks for no song.
    blocks = (f"{tag.markup} {it.content}" for tag, it in pairwise(_MARKDOWN.parse(raw)) if it.type == "inline")
    text = "\n".join(_without_inline_code(part) for block in blocks for part in _PARAGRAPH_BREAK.split(block))
    return [line.strip() for line in _without_tagged_blocks(text).split("\n")]


def _without_inline_code(paragraph: str) -> str:
    spans = _MARKDOWN.parseInline(paragraph)[0].children or []
    return "".join({"code_inline": f" {CODE_MARK} ", "hardbreak": "\n"}.get(span.type, span.content) for span in spans)


def _without_tagged_blocks(text: str) -> str:
    """Removes `[quote]`, `[code]` and their HTML forms. A tag without its partner is plain text."""
    open_at: defaultdict[str, list[int]] = defaultdict(list)
    spans = []
    for tag in _TAG.finditer(text):
        closing, starts = tag[1] or tag[3], open_at[(tag[2] or tag[4]).lower()]
        if not closing:
            starts.append(tag.start())
        elif starts:
            spans.append((starts.pop(), tag.end()))
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:  # Or it is inside an earlier one.
            kept.append(text[position:start])
            position = end
    return "\n".join([*kept, text[position:]])


@dataclass(frozen=True)
class Search:
    """A song asked for by name."""

    query: str


SongRequest = Link | Search


def find_requests(raw: str) -> list[SongRequest]:
    """The YouTube links and `request:` lines outside quotes and code, in the order written and once each."""
    found: dict[SongRequest, SongRequest] = {}
    for line in own_lines(raw):
        for request in _requests_in(line):
            same = Search(request.query.casefold()) if isinstance(request, Search) else request
            found.setdefault(same, request)
    return list(found.values())


def _requests_in(line: str) -> list[SongRequest]:
    # Beside a link, the words only name the song that it points to.
    if links := find_links(line):
        return list(links)
    asked = _REQUEST_LINE.match(" ".join(_EMOJI_CODE.sub(" ", line).split()))
    if not asked:
        return []
    words = (word for word in asked[1].split() if word != CODE_MARK and "://" not in word)
    query = " ".join(words).strip("*_ ")
    return [Search(query)] if 0 < len(query) <= MAX_QUERY_LENGTH else []
