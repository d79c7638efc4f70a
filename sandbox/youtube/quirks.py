"""The video ids that misbehave, and by how much."""

AD_SECONDS = 5
CRAWL_BYTES_PER_SECOND = 20_000
HUGE_BYTES = 50 * 10**9
STALL_AFTER_BYTES = 1 << 20
ODD_TITLE = ('AC/DC - ../<script>alert("x")</script> <b>&amp;</b> %(id)s ' + "Diễm Xưa " * 30)[:299] + "!"

# id: (playability status, reason)
REFUSALS = {
    "private____": ("LOGIN_REQUIRED", "Private video. Sign in if you've been granted access to this video"),
    "removed____": ("ERROR", "Video unavailable. This video has been removed by the uploader"),
    "geoblocked_": ("UNPLAYABLE", "The uploader has not made this video available in your country"),
    "agegate____": ("LOGIN_REQUIRED", "Sign in to confirm your age. This video may be inappropriate for some users."),
    "botcheck___": ("LOGIN_REQUIRED", "Sign in to confirm you’re not a bot"),
    "ratelimit__": ("UNPLAYABLE", "Video unavailable. This content isn't available, try again later."),
    "copyright__": ("UNPLAYABLE", "This video contains content from A Label, who has blocked it on copyright grounds."),
    "liveended__": ("OK", "This live event has ended."),
    "restricted_": (
        "ERROR",
        "Video unavailable. This video is restricted. "
        "Please check the Google Workspace administrator and/or the network administrator restrictions.",
    ),
    "notforyou__": ("UNPLAYABLE", "This video is not available"),
    "error152___": ("ERROR", "This video is unavailable. Error code: 152 - 18"),
}

QUIRKS = {
    "ipblocked__": "is answered with another video, as a blocked address is",
    "livestream_": "is live now",
    "premiere___": "is a premiere that has not started",
    "tenhours___": "claims to last ten hours",
    "hugesize___": "claims that each video stream is 50 GB",
    "oddtitle___": "has a title of 300 characters, with slashes and markup",
    "vp9only____": "has only VP9 and Opus, as have vp9only___1 and the like",
    "premerged__": "has only the pre-merged format 18",
    "hlsonly____": "has only HLS, as format 93",
    "quiet______": "has AAC audio at -27 LUFS, where the others are at -16",
    "loud_______": "has AAC audio at -8 LUFS",
    "noaudio____": "has no audio stream",
    "dubbed_____": "has dubbed audio at lower and higher bit rates than the original; stats counts 'dub'",
    "drc________": "has range-compressed audio at a higher bit rate than the plain; stats counts 'drc'",
    "adwait_____": f"answers 403 to media requests until an advert of {AD_SECONDS} s is over, as `available_at` says",
    "expired403_": "answers 403 to the media URLs of its first extraction",
    "stalls_____": "goes silent after one megabyte of a stream, or half of a small one",
    "crawling___": "sends 20 kB a second, without ever going silent",
    "cutshort___": "has a video stream that ends half way, with a matching Content-Length",
}
