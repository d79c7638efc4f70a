import pytest

from poller.forum.__main__ import check
from roadie.settings.groups import ForumSettings, SettingsError, load
from sandbox.discourse import USER_KEY, DiscourseServer


@pytest.fixture(autouse=True)
def _a_key(monkeypatch):
    monkeypatch.setenv("ROADIE_FORUM_API_KEY", USER_KEY)


@pytest.mark.parametrize("typed", ["12,34", " 12, 34, ", "12 34", "12; 34", "[12, 34]", "34,12,34"])
def test_ids_are_read_as_people_type_them(monkeypatch, typed):
    monkeypatch.setenv("ROADIE_FORUM_TOPICS", typed)
    assert load(ForumSettings).forum_topics == {12, 34}


@pytest.mark.parametrize("typed", ["wishes", "https://forum.example/t/wishes/12/5", "-1", "0"])
def test_anything_else_is_refused_by_name(monkeypatch, typed):
    monkeypatch.setenv("ROADIE_FORUM_CATEGORIES", typed)
    with pytest.raises(SettingsError, match=r"^ROADIE_FORUM_CATEGORIES is wrong: must be ids[^;]*$"):
        load(ForumSettings)


def test_requests_need_a_topic_or_a_category(monkeypatch):
    with pytest.raises(SettingsError, match=r"ROADIE_FORUM_TOPICS .* ROADIE_FORUM_CATEGORIES"):
        load(ForumSettings)
    monkeypatch.setenv("ROADIE_FORUM_CATEGORIES", "4")
    assert load(ForumSettings).forum_categories == {4}


def test_the_check_tries_the_key_once(monkeypatch):
    with DiscourseServer() as discourse:
        discourse.forum.post()
        monkeypatch.setenv("ROADIE_FORUM_URL", discourse.url)
        monkeypatch.setenv("ROADIE_FORUM_TOPICS", "1")
        assert check() == (True, f"The forum at {discourse.url} accepts the key; its newest post is 1.")
        discourse.api.keys.user.revoked = True
        passed, verdict = check()
    assert (passed, "refused the bot" in verdict, len(discourse.api.visits)) == (False, True, 2)
