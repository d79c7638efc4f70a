from roadie.model.soundness import Lengths, find_problem


def test_verification_wants_both_streams_whole():
    counts = {"duration": "239.2", "nb_frames": "99", "nb_read_packets": "99"}
    video = {"codec_type": "video", "codec_name": "h264", **counts}
    audio = {"codec_type": "audio", "codec_name": "aac", **counts}
    both = Lengths(240, 240, 240)
    assert find_problem([video, audio], both) is None
    assert find_problem([video | {"duration": "200"}, audio], Lengths(240)) is None
    assert "it lasts 239.2 s of 300" in find_problem([video, audio], Lengths(300))
    assert find_problem([video | {"duration": "235"}, audio], both) is None
    assert "video stream lasts 225" in find_problem([video | {"duration": "225"}, audio], both)
    assert "no aac audio" in find_problem([video], both)
    assert "no h264 video" in find_problem([video | {"codec_name": "vp9"}, audio], both)
    assert "audio stream lasts 120" in find_problem([video, audio | {"duration": "120"}], both)
    assert "can't be read" in find_problem([video | {"nb_read_packets": "50"}, audio], both)
