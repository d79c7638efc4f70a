from roadie.monitoring.health import ForumStatus, judge_forum


def test_a_silent_forum_is_unhealthy():
    assert judge_forum(ForumStatus("following", "", checked_at=0, cursor=None), now=600).is_trouble


def test_a_forum_role_that_has_missed_many_refreshes_is_unhealthy():
    status = ForumStatus("following", "", checked_at=0, cursor=None)
    assert [judge_forum(status, now).is_trouble for now in (10, 30)] == [False, True]
