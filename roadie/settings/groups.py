"""Every setting, with its default and meaning. A role loads only the groups that it needs."""

import hashlib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import pydantic
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator
from pydantic_core import PydanticKnownError

from roadie.base import logs
from roadie.settings import env_file, types
from roadie.settings.env_file import ENV_FILE, PREFIX
from roadie.settings.env_file import SettingsError as SettingsError

_LIKENESS = 0.8
# Without the prefix, a name may be another program's, so it must be a closer match.
_LIKENESS_WITHOUT_PREFIX = 0.9


class Group(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True,
        validate_default=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: object, info: ValidationInfo) -> object:
        annotation = cls.model_fields[str(info.field_name)].annotation
        return types.as_meant(value, annotation) if isinstance(value, str) else value


class LogSettings(Group):
    log_format: Literal["text", "json"] = Field("text", description="`text` for people, or `json`.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The lowest level to log.")


class MachineSettings(Group):
    redis_url: types.RedisAddress | None = Field(
        None, description="The address of your Redis or Valkey. Without it, `roadie up` starts a private Redis."
    )
    state_dir: types.Folder = Field(
        Path("~/.local/state/roadie"),
        description="A folder on this machine's own disk, for the private Redis and yt-dlp upgrades.",
    )
    data_dir: types.Folder | None = Field(None, description="Shared storage.")

    @property
    def private_redis_socket(self) -> Path:
        # One private Redis for each library, so that two installations never share a board.
        return self.state_dir / hashlib.sha256(str(self.data_dir).encode()).hexdigest()[:8] / "redis.sock"

    @property
    def redis_address(self) -> str:
        return self.redis_url or f"unix://{self.private_redis_socket}"


class StorageSettings(Group):
    data_dir: types.Folder = Field(description="The data folder, which holds the library, previews, lists and history.")
    min_free_mb: int = Field(200, ge=0, description="How much disk space a download must leave free.")


class LetsDjSettings(Group):
    api_url: types.WebAddress = Field("https://api.lets.dj", description="The address of lets.dj's API.")
    sync_path: str = Field("/providers/sync", pattern="^/", description="Where in that API songs are sent.")
    sync_token: types.Token = Field(description="The provider's token from lets.dj. No other program may use it.")


class MediaSettings(Group):
    media_token: types.Token = Field(
        description="The secret that a browser needs to play songs. `roadie init` makes one."
    )
    console_password: types.Password | None = Field(
        None, description="Setting this turns on the console at `/console`."
    )


class TunnelSwitch(Group):
    tunnel: Literal["tailscale", "cloudflare"] | None = Field(
        None, description="The tunnel that gives Roadie a public address: `tailscale` or `cloudflare`."
    )
    public_dns_url: types.WebAddress = Field(
        "https://cloudflare-dns.com/dns-query", description="Where a tunnel's name is looked up, by DNS over HTTPS."
    )


class AnnouncementSettings(MediaSettings, TunnelSwitch):
    base_url: types.PublicAddress | None = Field(
        None, description="The public HTTPS address (or HTTP on loopback). It is required without a tunnel."
    )
    pending_fetches_per_room: PositiveInt = Field(10, description="How many songs a room may be waiting for.")
    pending_fetches_per_person: PositiveInt = Field(3, description="How many songs a person may be waiting for.")
    pending_previews_per_room: PositiveInt = Field(4, description="How many previews a room may be waiting for.")
    guest_requests: bool = Field(True, description="Whether guests may ask for new songs, or only hosts.")
    fetch_timeout_seconds: PositiveInt = Field(600, description="How long lets.dj waits for a song.")
    preview_timeout_seconds: PositiveInt = Field(60, description="How long lets.dj waits for a preview.")

    @field_validator("base_url", mode="before")
    @classmethod
    def _unless_tunnelled(cls, address: str | None, others: ValidationInfo) -> str | None:
        # A tunnel that is absent from the data is wrong, and has its own error.
        if others.data.get("tunnel", "wrong"):
            return None
        if address is None:
            raise PydanticKnownError("missing")
        return address


class PollerSettings(AnnouncementSettings):
    metrics_bind: types.Bind = Field("127.0.0.1:9700", description="The `host:port` at which `/metrics` is served.")
    search_timeout_seconds: PositiveInt = Field(45, description="How long a search may take before it fails.")
    max_transfers: PositiveInt = Field(1, description="How many songs download at once, on all machines together.")
    preloads_per_hour: PositiveInt = Field(
        150, description="Preloads wait once Roadie has asked YouTube for this many videos in the last hour."
    )
    library_max_mb: PositiveInt | None = Field(
        None, description="The library's size limit. Without it, a song is deleted only when you remove it."
    )
    library_idle_seconds: PositiveFloat = Field(
        6 * 3600, description="How long after the last request or play songs may be deleted to meet that limit."
    )


class NotifySettings(Group):
    notify_urls: types.Password | None = Field(
        None, description="Where to send notifications: Apprise addresses, with spaces between them."
    )


class PreferenceSettings(Group):
    prefer_discs: types.Names = Field((), description="The brands of disc that you prefer, in order, such as `SC, SF`.")
    prefer_channels: types.Names = Field((), description="YouTube channels that win a tie, with commas between them.")


class WorkerSettings(PreferenceSettings):
    fetch_concurrency: PositiveInt = Field(3, description="How many jobs each fetch worker runs at once.")
    search_concurrency: PositiveInt = Field(2, description="How many jobs each search worker runs at once.")
    preview_concurrency: PositiveInt = Field(2, description="How many jobs each preview worker runs at once.")
    voice_concurrency: PositiveInt = Field(1, description="How many jobs each voice worker runs, in 1 GB each.")
    ytdlp_args: types.CommandLine = Field(
        "", description="Options for yt-dlp, such as cookies or a proxy, written as on its command line."
    )
    collection: types.Folders = Field((), description="Folders of your own karaoke files, with `:` between them.")
    search_word: types.Words = Field("karaoke", description="A word to add to every search. `none` adds nothing.")
    search_results: int = Field(
        15, ge=1, le=50, description="How many videos a search gives, up to 50. YouTube sends about 20 for each call."
    )
    block_channels: types.Names = Field((), description="YouTube channels never to offer, with commas between them.")
    max_height: int = Field(720, ge=144, description="The greatest height of picture to fetch, in pixels.")
    max_song_seconds: PositiveInt = Field(1200, description="Longer videos are left out of searches, and refused.")
    max_song_mb: PositiveInt = Field(500, description="Larger songs are refused.")
    preview_max_mb: PositiveInt = Field(500, description="How much disk space the previews may take.")
    prefetch_mb_per_hour: int = Field(
        500, ge=0, description="How much may be prefetched in an hour and never queued. 0 turns prefetching off."
    )
    even_loudness: bool = Field(True, description="Whether to bring all songs to about the same loudness.")
    loudness_lufs: float = Field(-16, ge=-40, le=-5, description="That loudness, as measured by EBU R128.")

    @property
    def added_word(self) -> str:
        return "" if self.search_word.casefold() == "none" else self.search_word

    @property
    def target_lufs(self) -> float | None:
        return self.loudness_lufs if self.even_loudness else None


class VoiceSettings(Group):
    voice_model: types.Folder | None = Field(
        None, description="A folder with a model that removes voices, instead of the one from `roadie voice install`."
    )
    lyrics_url: types.WebAddressOrNone = Field(
        "https://lrclib.net", description="The LRCLIB server that has songs' timed words. With `none`, none are drawn."
    )


class ServerSettings(MediaSettings):
    bind: types.Bind = Field("127.0.0.1:8700", description="The `host:port` on which the media server listens.")
    serve_processes: PositiveInt = Field(2, description="How many processes the media server runs.")
    serve_idle_seconds: PositiveInt = Field(
        300, description="How long a paused player stays connected. It reconnects by itself when it needs more."
    )


class ForumSwitch(Group):
    forum_url: types.WebAddress | None = Field(None, description="The Discourse forum to take song requests from.")


class ForumSettings(ForumSwitch):
    forum_api_key: types.Token = Field(description="An admin API key, or a user API key.")
    forum_username: Annotated[str, pydantic.AfterValidator(lambda name: name.removeprefix("@"))] | None = Field(
        None, description="The account that an admin key acts as. Leave it unset with a user key."
    )
    forum_categories: types.Ids = Field(frozenset(), description="The ids of the categories to read, such as `4, 7`.")
    forum_topics: types.Ids = Field(frozenset(), description="The ids of the topics to read, such as `12, 34`.")
    forum_songs_per_post: PositiveInt = Field(5, description="How many songs one post may ask for.")
    forum_songs_per_day: PositiveInt = Field(10, description="How many songs one person may ask for in a UTC day.")
    forum_replies: bool = Field(False, description="Whether the bot says in the topic what became of the requests.")
    forum_reply_seconds: PositiveFloat = Field(300, description="The least time between replies in one topic.")

    @field_validator("forum_topics")
    @classmethod
    def _somewhere(cls, topics: frozenset[int], others: ValidationInfo) -> frozenset[int]:
        if not topics and others.data.get("forum_categories") == frozenset():
            raise ValueError("set it or ROADIE_FORUM_CATEGORIES, to say where song requests are taken")
        return topics


class Timings(Group):
    """The defaults fit lets.dj's rules; tests shorten them."""

    poll_seconds: PositiveFloat = Field(1, description="How often the poller asks for jobs and checks on them.")
    report_seconds: PositiveFloat = Field(2, description="The least time between reports of a job's progress.")
    keepalive_seconds: PositiveFloat = Field(10, description="How often lets.dj is told that a job still waits.")
    lease_seconds: PositiveFloat = Field(8, description="How long a worker may be silent before it loses its jobs.")
    stall_seconds: PositiveFloat = Field(10, description="How long YouTube may send nothing before Roadie retries.")
    retry_seconds: PositiveFloat = Field(1, description="Scales the waits between retries.")
    pause_seconds: PositiveFloat = Field(
        300,
        description="How long previews and preloads pause when YouTube limits Roadie. "
        "It is also the wait before a preload or a repair is tried again after an outage.",
    )

    @field_validator("lease_seconds")
    @classmethod
    def _outlasts_two_polls(cls, seconds: float, info: ValidationInfo) -> float:
        # The board takes a silence of half a lease for an outage of Redis.
        if seconds <= 2 * info.data.get("poll_seconds", 0):
            raise ValueError("must be more than twice ROADIE_POLL_SECONDS")
        return seconds


G = TypeVar("G", bound=Group)


def load(group: type[G]) -> G:
    lines = env_file.read()
    _refuse_doubtful(group, lines)
    given = env_file.given(lines)
    try:
        settings = group(**{field: given[_name(field)] for field in group.model_fields if _name(field) in given})
    except pydantic.ValidationError as error:
        raise SettingsError(_explain(error)) from None
    logs.hide(value.get_secret_value() for _, value in settings if isinstance(value, SecretStr))
    for name, value in given.items():
        if name.endswith("_PROXY"):  # yt-dlp and pip follow these.
            logs.hide_password(value)
    return settings


def _name(field: str) -> str:
    return PREFIX + field.upper()


def _refuse_doubtful(group: type[Group], lines: dict[str, env_file.Line]) -> None:
    """Even where the environment wins: a Procfile's runner fills it from the same file, by its own guess."""
    for field, info in group.model_fields.items():
        kinds, line = types.traits(info.rebuild_annotation()), lines.get(_name(field))
        is_secret = SecretStr in kinds or types.HOLDS_SECRET in kinds
        if line and (doubt := line.doubt(is_secret=is_secret, has_spaces=types.HAS_SPACES in kinds)):
            raise SettingsError(f"{_name(field)} is wrong: line {line.number} of {ENV_FILE} {doubt}")


def _explain(error: pydantic.ValidationError) -> str:
    problems = []
    for problem in error.errors():
        name = _name(str(problem["loc"][0]))
        if problem["type"] == "missing":
            problems.append(f"{name} is not set (run `roadie init`, or add it to {ENV_FILE})")
        else:
            problems.append(f"{name} is wrong: {problem['msg'].removeprefix('Value error, ')}")
    return "; ".join(problems)


def misspelt_names() -> Iterator[tuple[str, str | None]]:
    """Names that were meant as settings, and are none. Each comes with the setting that it resembles, if any."""
    lines, known = env_file.read(), _names_in(Group)
    endings = [name.removeprefix(PREFIX) for name in known]
    for name in sorted(env_file.given(lines).keys() - known):
        if name.startswith(PREFIX):
            alike = get_close_matches(name.removeprefix(PREFIX), endings, 1, _LIKENESS)
            yield name, PREFIX + alike[0] if alike else None
        elif name in lines and name in endings:
            yield name, PREFIX + name
        elif name in lines and (alike := get_close_matches(name, known, 1, _LIKENESS_WITHOUT_PREFIX)):
            yield name, alike[0]


def _names_in(group: type[Group]) -> set[str]:
    return set(map(_name, group.model_fields)).union(*map(_names_in, group.__subclasses__()))
