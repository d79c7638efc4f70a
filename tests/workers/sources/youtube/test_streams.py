import pytest

from roadie.model.failures import Failure
from workers.sources.youtube.streams import Stream, choose

H264, VP9, AV1, AAC, OPUS = "avc1.4d401f", "vp9", "av01.0.05M.08", "mp4a.40.2", "opus"


def picture(name, codec, height, **more):
    size = {"height": height, "width": height * 16 // 9}
    return {"format_id": name, "protocol": "https", "vcodec": codec, "acodec": "none", **size, **more}


def sound(name, codec, **more):
    return {"format_id": name, "protocol": "https", "vcodec": "none", "acodec": codec, "tbr": 128, **more}


def chosen(*formats, max_height=720):
    """The same whatever order YouTube lists them in."""
    answers = set()
    for listed in (formats, formats[::-1]):
        choice = choose(list(filter(None, map(Stream.of_format, listed))), max_height)
        answers.add("+".join(stream.format["format_id"] for stream in choice.streams))
    (answer,) = answers
    return answer


USUAL = (
    {"format_id": "sb0", "protocol": "mhtml", "vcodec": "none", "acodec": "none", "height": 90},
    picture("134", H264, 360),
    picture("18", H264, 360, acodec=AAC),
    picture("136", H264, 720, tbr=500),
    picture("247", VP9, 720, tbr=900),
    picture("398", AV1, 720, tbr=900),
    picture("95", H264, 720, acodec=AAC, protocol="m3u8_native", ext="mp4", tbr=1500),
    picture("137", H264, 1080),
    sound("139", "mp4a.40.5", tbr=48),
    sound("140", AAC),
    sound("251", OPUS, tbr=140),
)


@pytest.mark.parametrize(("max_height", "expected"), [(1080, "137+140"), (720, "136+140"), (480, "134+140")])
def test_h264_and_aac_up_to_the_height(max_height, expected):
    assert chosen(*USUAL, max_height=max_height) == expected


def test_the_smallest_picture_when_none_fits():
    assert chosen(*USUAL, max_height=144) == "134+140"


def test_a_lower_h264_picture_beats_transcoding():
    assert chosen(picture("134", H264, 360), picture("247", VP9, 720), sound("140", AAC)) == "134+140"


def test_the_original_language_beats_codec_and_bit_rate():
    dubs = [sound(f"140-{rate}", AAC, tbr=rate, language_preference=5) for rate in (100, 200)]
    assert chosen(picture("136", H264, 720), *dubs, sound("251-3", OPUS, language_preference=10)) == "136+251-3"


def test_plain_beats_compressed_upscaled_damaged_and_protected():
    worse = [sound("140-drc", AAC, tbr=130), sound("141", AAC, tbr=256, preference=-10)]
    worse += [picture("136-sr", H264, 720), picture("136", H264, 720, has_drm=True)]
    assert chosen(picture("135", H264, 480), sound("140", AAC), *worse) == "135+140"


def test_an_upright_video_counts_by_its_shorter_side():
    upright = picture("136", H264, 1280, width=720)
    assert chosen(upright, picture("134", H264, 640, width=360), sound("140", AAC)) == "136+140"


def test_with_only_merged_streams_one_is_enough():
    hls = [picture(str(height), H264, height, acodec=AAC, protocol="m3u8_native", tbr=height) for height in (720, 1080)]
    assert chosen(*hls) == "720"


def hls(name, height, **more):
    return picture(name, H264, height, **{"acodec": AAC, "protocol": "m3u8_native", "tbr": height} | more)


WITHHELD = (picture("18", H264, 360, acodec=AAC), hls("93", 360), hls("95", 720), hls("96", 1080))


@pytest.mark.parametrize("left", [(), (sound("140", AAC),), (picture("134", H264, 360), sound("140", AAC))])
def test_a_taller_picture_beats_a_direct_one(left):
    assert chosen(*WITHHELD, *left) == "95"


def test_a_direct_picture_wins_at_the_same_height():
    assert chosen(*WITHHELD, max_height=360) == "18"


def test_a_taller_picture_does_not_bring_a_dub():
    original = picture("18", H264, 360, acodec=AAC, language_preference=10)
    assert chosen(original, hls("95-0", 720, language_preference=5)) == "18"


def test_hls_with_its_sound_apart():
    sounds = [sound(name, None, protocol="m3u8_native", source_preference=rank) for rank, name in enumerate("ab")]
    assert chosen(WITHHELD[0], hls("232", 720, acodec="none"), *sounds) == "232+b"


def test_format_18_lends_its_sound_only_to_a_taller_picture():
    silent = [picture("134", H264, 360), picture("136", H264, 720)]
    assert chosen(WITHHELD[0], *silent) == "136+18"
    assert chosen(WITHHELD[0], *silent, max_height=360) == "18"


def test_an_unknown_protocol_is_the_last_resort():
    unknown = [picture("136", H264, 720, protocol="sabr"), sound("140", AAC, protocol="sabr")]
    assert chosen(*unknown) == "136+140"
    assert chosen(*unknown, sound("251", OPUS)) == "136+251"
    assert chosen(*unknown, WITHHELD[0]) == "18"


def test_no_sound_is_refused():
    with pytest.raises(Failure, match="no sound"):
        chosen(picture("136", H264, 720))
