"""Keeps the manual's tables of settings true. `python -m tests.docs.test_settings_page` rewrites them."""

import re
import subprocess

from roadie.settings import groups as settings
from roadie.settings.env_file import PREFIX
from tests.support import CHECKOUT

PAGE = CHECKOUT / "docs" / "settings.md"
TABLE = re.compile(r"(<!-- ([\w ]+) -->\n)(?:\|.*\n)*")


def groups():
    return {name: it for name, it in vars(settings).items() if isinstance(it, type) and issubclass(it, settings.Group)}


def variable(field):
    return PREFIX + field.upper()


def shown_default(field):
    if field.is_required():
        return "required"
    if field.default in (None, "", (), frozenset()):
        return ""
    return f"`{str(field.default).lower() if isinstance(field.default, bool) else field.default}`"


def table(group_names):
    fields = {
        name: group.model_fields[name] for group in map(groups().get, group_names) for name in group.__annotations__
    }
    rows = [f"| `{variable(name)}` | {shown_default(it)} | {it.description} |\n" for name, it in fields.items()]
    return "| Variable | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def true_page(page):
    return TABLE.sub(lambda match: match[1] + table(match[2].split()), page.read_text())


def all_variables():
    return {variable(name) for group in groups().values() for name in group.model_fields}


def test_the_page_has_every_setting_with_its_default_and_meaning():
    text = PAGE.read_text()
    assert text == true_page(PAGE)
    assert set(re.findall(r"^\| `(ROADIE_\w+)`", text, re.MULTILINE)) == all_variables()


def test_no_doc_or_message_names_a_setting_that_does_not_exist():
    places = ["README.md", "CONTRIBUTING.md", "docs", "roadie", "poller", "workers", "mediaserver"]
    command = ["git", "grep", "-ohIE", "ROADIE_[A-Z_]+", *places]
    assert set(subprocess.check_output(command, cwd=CHECKOUT, text=True).split()) <= all_variables()


if __name__ == "__main__":
    PAGE.write_text(true_page(PAGE))
