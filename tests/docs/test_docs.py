import re

import pytest

from tests.support import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def test_every_test_that_the_protocol_page_names_exists():
    written = "".join(path.read_text() for path in CHECKOUT.glob("tests/**/test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", (CHECKOUT / "docs" / "protocol.md").read_text()))
    assert named
    assert named <= set(re.findall(r"^def (test_\w+)", written, re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
