import re

import pytest

from tests.support import CHECKOUT

DOCS = sorted(CHECKOUT.glob("docs/**/*.md"))
FOR_CONTRIBUTORS = {CHECKOUT / "docs" / "architecture.md", *CHECKOUT.glob("docs/contributing/*.md")}
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", CHECKOUT / "CHANGELOG.md", *DOCS]
SOURCE = ["roadie", "poller", "workers", "mediaserver"]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_test_that_the_protocol_page_names_exists():
    written = "".join(path.read_text() for path in CHECKOUT.glob("tests/**/test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", (CHECKOUT / "docs/contributing/protocol-tests.md").read_text()))
    assert named
    assert named <= set(re.findall(r"^def (test_\w+)", written, re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(rf"`((?:{'|'.join(SOURCE)}|sandbox|tests|deploy)/[\w./-]*)`", page.read_text())
    assert [path for path in named if not (CHECKOUT / path).exists()] == []


def pages_named_in(text):
    return {CHECKOUT / path for path in re.findall(r"docs/[\w/-]+\.md", text)}


def test_the_readme_lists_the_owners_pages():
    table = (CHECKOUT / "README.md").read_text().partition("## Docs")[2]
    assert pages_named_in(table) == set(DOCS) - FOR_CONTRIBUTORS


def test_contributing_lists_the_other_pages():
    assert pages_named_in((CHECKOUT / "CONTRIBUTING.md").read_text()) >= FOR_CONTRIBUTORS


def test_the_map_of_redis_keys_has_every_family_in_the_source():
    files = [path for folder in SOURCE for kind in ("py", "lua") for path in CHECKOUT.glob(f"{folder}/**/*.{kind}")]
    used = set(re.findall(r"""["']roadie:([\w-]+)""", "".join(path.read_text() for path in files)))
    table = (CHECKOUT / "docs" / "architecture.md").read_text().partition("## Redis keys")[2]
    keys = " ".join(re.findall(r"^\|([^|]*)", table, re.MULTILINE))
    assert set(re.findall(r"`([\w-]+)", keys)) == used
