import pytest

from roadie.model.failures import Cause
from workers.sources.youtube.errors import classify


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ERROR: [youtube] x: Video unavailable. This content isn't available, try again later.", Cause.RATE_LIMIT),
        ("ERROR: [youtube] x: Unable to download API page: HTTP Error 429: Too Many Requests", Cause.RATE_LIMIT),
        ("ERROR: [youtube] x: Video unavailable. It is not available in your country", Cause.REGION),
        ("ERROR: [youtube] x: This live event will begin in 3 hours.", Cause.NOT_STARTED),
        ("ERROR: [youtube] x: Join this channel to get access to members-only content", Cause.MEMBERS_ONLY),
        ("ERROR: [youtube] x: Requested format is not available. Use --list-formats", Cause.NO_STREAM),
        ("ERROR: [youtube] x: Unable to download API page: HTTP Error 503: Service Unavailable", Cause.NETWORK),
        ("ERROR: unable to write data: [Errno 28] No space left on device", Cause.DISK_FULL),
        ("ERROR: unable to write data: [Errno 12] Cannot allocate memory", Cause.MACHINE),
        ("ERROR: unable to open for writing: [Errno 112] Host is down: 'sound'", Cause.STORAGE_SILENT),
        ("ERROR: unable to open for writing: [Errno 30] Read-only file system: 'sound'", Cause.STORAGE_UNWRITABLE),
        ("ERROR: [youtube] x: Unable to download API page: [Errno 112] Host is down", Cause.NETWORK),
        ("ERROR: [youtube] x: The following content is not available on this app.", Cause.CLIENT_REFUSED),
        ("ERROR: [youtube] x: Video unavailable. Playback on other websites has been disabled", Cause.CLIENT_REFUSED),
        ("ERROR: [youtube] x: This video is no longer available due to a copyright claim by Captcha", Cause.COPYRIGHT),
        ("ERROR: [youtube] x: This live stream recording is not available.", Cause.LIVE),
        ("ERROR: [youtube] x: This video is unavailable", Cause.REMOVED),
        ("ERROR: [youtube] captcha_drm: something new", Cause.EXTRACTOR),
        ('ERROR: query "captcha: try again later" page 1: Unable to download API page: refused', Cause.NETWORK),
    ],
)
def test_the_cause_is_read_from_the_error_and_not_from_the_id_or_term(text, cause):
    assert classify(text).cause is cause


@pytest.mark.parametrize(
    "warning", ["[youtube] HTTP Error 503: Service Unavailable. Retrying (1/1)...", "[youtube] ssl_drm_429: Odd"]
)
def test_a_warning_that_cost_no_stream_is_no_cause(warning):
    assert classify("ERROR: [youtube] x: No video formats found!", [warning]).cause is Cause.NO_STREAM
