"""What the author of a post says in their own words: its markdown without quotes and code.

Anyone on the forum writes this input, so every step is one pass over it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

# Stands where inline code was, so that the text after it doesn't seem to start a line.
CODE_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"
CODE_INDENT = 4

_LIST_MARKER = re.compile(r" *(?:[-*+]|\d{1,9}[.)]) ")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_BLOCK_TAG = re.compile(r"\[/?(?:quote|code)\b", re.IGNORECASE)
_HEADING = re.compile(r"#{1,6} ")
_BACKTICKS = re.compile(r"(\\?)(`+)")
_TAG = re.compile(
    r'\[(/?)(quote|code)(?:="[^"\n]*+"|[= ][^\[\]\n]*+)?\]|<(/?)(blockquote|code|pre)(?: [^<>]*+)?>', re.IGNORECASE
)


def own_lines(raw: str) -> list[str]:
    """The lines of prose, without their indentation and list markers."""
    text = "\n".join(_without_inline_code(paragraph) for paragraph in _paragraphs(raw))
    return [line.strip() for line in _without_tagged_blocks(text).split("\n")]


def _paragraphs(raw: str) -> Iterator[str]:
    """Leaves out fenced code, indented code and `>` quotes."""
    paragraph: list[str] = []
    margins: list[int] = []  # The column at which the text of each open list item starts.
    fence = ""
    quoting = False
    for line in re.split(r"\r\n?|\n", raw.expandtabs(CODE_INDENT)):
        text = line.strip()
        indent = len(line) - len(line.lstrip(" "))
        while text and margins and indent < margins[-1]:
            margins.pop()
        indented = indent >= (margins[-1] if margins else 0) + CODE_INDENT
        if fence:
            if not indented and text.startswith(fence) and not text.strip(fence[0]):
                fence = ""
            continue
        if text and indented:
            if paragraph and not _HEADING.match(paragraph[-1]):  # Code can't interrupt a paragraph.
                paragraph.append(text)
            continue

        markers = _list_margins(line)
        margins += markers
        text = line[markers[-1] :].strip() if markers else text
        opening = _FENCE.match(text)
        if not text or markers or opening or text.startswith(">") or _BLOCK_TAG.match(text) or _HEADING.match(text):
            yield "\n".join(paragraph)
            paragraph = []
            # A quote takes in the plain lines straight below it, with or without their own `>`.
            quoting = text.startswith(">") and bool(text.strip("> "))
        if opening:
            fence = opening.group()
        elif text and not quoting and not text.startswith(">"):
            paragraph.append(text)
    yield "\n".join(paragraph)


def _list_margins(line: str) -> list[int]:
    margins: list[int] = []
    while marker := _LIST_MARKER.match(line, margins[-1] if margins else 0):
        margins.append(marker.end())
    return margins


def _without_inline_code(paragraph: str) -> str:
    """A run of backticks opens a span that the next run of the same length closes."""
    runs = list(_BACKTICKS.finditer(paragraph))
    next_of_length: dict[int, int] = {}
    spans = []
    for run in reversed(runs):
        escaped, length = run[1], len(run[2])
        if not escaped and length in next_of_length:
            spans.append((run.start(), next_of_length[length]))
        next_of_length[length] = run.end()
    return _cut(paragraph, spans, leaving=f" {CODE_MARK} ")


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
    return _cut(text, spans, leaving="\n")


def _cut(text: str, spans: list[tuple[int, int]], leaving: str) -> str:
    """A span that starts inside an earlier one doesn't count."""
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept.append(text[position:start])
            position = end
    return leaving.join([*kept, text[position:]])
