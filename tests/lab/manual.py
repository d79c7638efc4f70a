"""The manual's own commands and lines, which the lab runs as they are written."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def block(page: str, words: str) -> str:
    """The one fenced block in docs/PAGE.md that has these words."""
    blocks = re.findall(r"^```\w*\n(.*?)^```$", (CHECKOUT / "docs" / f"{page}.md").read_text(), re.M | re.S)
    found = [text for text in blocks if words in text]
    if len(found) != 1:
        raise LookupError(f"docs/{page}.md has {len(found)} blocks with {words!r}, where the lab expects one.")
    return found[0]


def line(page: str, words: str) -> str:
    """One command from a block that offers several."""
    return next(text for text in block(page, words).splitlines() if words in text)


def packages_named_in(*files: str) -> list[str]:
    text = "\n".join((CHECKOUT / file).read_text() for file in files)
    lists = re.findall(r"^(?:sudo| +&&) apt-get install ([\w .-]+)", text, re.M)
    return sorted({word for words in lists for word in words.split() if not word.startswith("-")})


def images_named_in(*files: str) -> list[str]:
    text = "\n".join((CHECKOUT / file).read_text() for file in files)
    return re.findall(r"(?:^FROM |^COPY --from=|^ +image: )(\S+:\S+)", text, re.M)
