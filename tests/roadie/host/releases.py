"""Upgrades of yt-dlp that are only folders."""

from packaging.version import Version

from roadie.host.ytdlp_releases import name_release, switch_to


def place_release(state, version):
    (release := name_release(state, Version(version))).mkdir(parents=True)
    switch_to(release, state)
    return release


def contents(state):
    return sorted(path.name.partition("_")[0] for path in (state / "yt-dlp").iterdir())
