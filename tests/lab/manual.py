"""The manual's own commands and lines, which the lab runs as they are written."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def page(name: str) -> str:
    return (CHECKOUT / "docs" / f"{name}.md").read_text()


def block(name: str, words: str) -> str:
    """The one fenced block on that page that has these words."""
    blocks = re.findall(r"^```\w*\n(.*?)^```$", page(name), re.M | re.S)
    found = [text for text in blocks if words in text]
    if len(found) != 1:
        raise LookupError(f"docs/{name}.md has {len(found)} blocks with {words!r}, where the lab expects one.")
    return found[0]


def line(name: str, words: str) -> str:
    """One command from a block that offers several."""
    return next(text for text in block(name, words).splitlines() if words in text)


def packages_named_in(*files: str) -> list[str]:
    text = "\n".join((CHECKOUT / file).read_text() for file in files)
    lists = re.findall(r"^(?:sudo| +&&) apt-get install ([\w .-]+)", text, re.M)
    return sorted({word for words in lists for word in words.split() if not word.startswith("-")})


def images_named_in(*files: str) -> list[str]:
    text = "\n".join((CHECKOUT / file).read_text() for file in files)
    return re.findall(r"(?:^FROM |^COPY --from=|^ +image: )(\S+:\S+)", text, re.M)
