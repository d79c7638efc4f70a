from roadie.monitoring.playback import judge_response


def test_an_empty_answer_from_the_proxy_points_to_a_trailing_slash():
    assert "trailing slash" in judge_response("https://karaoke.example.com", 200, {}, b"").fix
