"""Every setting, with its default and meaning. A role loads only the groups that it needs."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import PydanticKnownError

from roadie.base import logs
from roadie.settings import env_file
from roadie.settings.env_file import ENV_FILE, PREFIX
from roadie.settings.env_file import SettingsError as SettingsError
from roadie.settings.types import (
    HAS_SPACES,
    HOLDS_SECRET,
    Bind,
    CommandLine,
    Folder,
    Folders,
    Ids,
    Names,
    Password,
    PublicAddress,
    RedisAddress,
    Token,
    WebAddress,
    Words,
    as_meant,
    traits,
)


class Group(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        validate_default=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: object, info: ValidationInfo) -> object:
        return as_meant(value, cls.model_fields[str(info.field_name)].annotation) if isinstance(value, str) else value


class LogSettings(Group):
    log_format: Literal["text", "json"] = Field("text", description="`text` for a terminal, or `json`.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least level logged.")


class MachineSettings(Group):
    redis_url: RedisAddress | None = Field(
        None, description="Redis or Valkey. Unset, the roles use the private Redis that `roadie up` starts."
    )
    state_dir: Folder = Field(
        Path("~/.local/state/roadie"),
        description="A folder on this machine's own disk, for the private Redis and yt-dlp upgrades.",
    )
    data_dir: Folder | None = Field(None, description="Shared storage.")

    @property
    def private_redis_socket(self) -> Path:
        # One private Redis for each library, so that two installations never share a board.
        return self.state_dir / hashlib.sha256(str(self.data_dir).encode()).hexdigest()[:8] / "redis.sock"

    @property
    def redis_address(self) -> str:
        return self.redis_url or f"unix://{self.private_redis_socket}"


class StorageSettings(Group):
    data_dir: Folder = Field(description="Shared storage: the library, previews and preloads.")
    min_free_mb: int = Field(200, ge=0, description="Free space that a download must leave on shared storage.")


class LetsDjSettings(Group):
    api_url: WebAddress = Field("https://api.lets.dj", description="The lets.dj API.")
    sync_path: str = Field("/providers/sync", pattern="^/", description="The path of the sync call.")
    sync_token: Token = Field(description="The provider's token from lets.dj. It must be Roadie's own.")


class MediaSettings(Group):
    media_token: Token = Field(description="The secret in every media address. `roadie init` generates it.")
    console_password: Password | None = Field(None, description="Turns on the console at `/console`.")


class TunnelSwitch(Group):
    tunnel: Literal["tailscale", "cloudflare"] | None = Field(
        None, description="`tailscale` or `cloudflare`: the tunnel that `roadie up` runs for a public address."
    )


class AnnouncementSettings(MediaSettings, TunnelSwitch):
    base_url: PublicAddress | None = Field(
        None, description="The media server's public address: HTTPS, or HTTP on loopback. Required without a tunnel."
    )
    pending_fetches_per_room: PositiveInt = Field(10, description="Unfinished fetches that one room may have.")
    pending_fetches_per_person: PositiveInt = Field(3, description="Unfinished fetches that one person may have.")
    pending_previews_per_room: PositiveInt = Field(4, description="Unfinished previews that one room may have.")
    guest_requests: bool = Field(True, description="Whether guests may ask, or only hosts.")
    fetch_timeout_seconds: PositiveInt = Field(600, description="When lets.dj gives up on a fetch.")
    preview_timeout_seconds: PositiveInt = Field(60, description="When lets.dj gives up on a preview.")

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
    metrics_bind: Bind = Field("127.0.0.1:9700", description="`host:port` of `/metrics`.")
    search_timeout_seconds: PositiveInt = Field(45, description="When Roadie gives up on a search.")
    max_transfers: PositiveInt = Field(1, description="Songs on the wire at once, across the cluster.")
    preloads_per_hour: PositiveInt = Field(
        150, description="Preloads ask YouTube for a video only while fewer than this were asked for in the last hour."
    )
    library_max_mb: PositiveInt | None = Field(
        None, description="A ceiling for the library. Unset, no song is ever deleted unless you remove it."
    )
    library_idle_seconds: PositiveFloat = Field(
        6 * 3600, description="Time without a party job or playback before the ceiling is enforced."
    )


class NotifySettings(Group):
    notify_urls: Password | None = Field(
        None, description="Apprise addresses, with spaces between them, that the poller tells of trouble."
    )


class WorkerSettings(Group):
    fetch_concurrency: PositiveInt = Field(3, description="Slots in each fetch worker.")
    search_concurrency: PositiveInt = Field(2, description="Slots in each search worker.")
    preview_concurrency: PositiveInt = Field(2, description="Slots in each preview worker.")
    ytdlp_args: CommandLine = Field(
        "", description="yt-dlp's own options, as on its command line: cookies, proxy, extractor arguments."
    )
    collection: Folders = Field((), description="Folders of your own karaoke files, with `:` between them.")
    search_word: Words = Field("karaoke", description="Added to every search that lacks it. `none` adds nothing.")
    search_results: int = Field(
        15, ge=1, le=50, description="Results for each search, up to 50. Every 20 or so cost another call to YouTube."
    )
    prefer_channels: Names = Field((), description="Channels that win a tie, with commas between them.")
    block_channels: Names = Field((), description="Channels that lists and searches leave out, with commas between.")
    max_height: int = Field(720, ge=144, description="The tallest picture to fetch.")
    max_song_seconds: PositiveInt = Field(1200, description="Longer videos are left out of searches, and refused.")
    max_song_mb: PositiveInt = Field(500, description="Larger songs are refused.")
    preview_max_mb: PositiveInt = Field(500, description="The previews' own ceiling on shared storage.")
    prefetch_mb_per_hour: int = Field(
        500, ge=0, description="What may go on previewed songs that nobody then queues. 0 turns prefetching off."
    )
    even_loudness: bool = Field(True, description="Whether to correct songs more than 3 LU from the target.")
    loudness_lufs: float = Field(-16, ge=-40, le=-5, description="The loudness target, by EBU R128.")

    @property
    def added_word(self) -> str:
        return "" if self.search_word.casefold() == "none" else self.search_word

    @property
    def target_lufs(self) -> float | None:
        return self.loudness_lufs if self.even_loudness else None


class ServerSettings(MediaSettings):
    bind: Bind = Field("127.0.0.1:8700", description="`host:port` of the media server.")
    serve_processes: PositiveInt = Field(2, description="gunicorn processes.")
    serve_idle_seconds: PositiveInt = Field(
        300, description="When a player that reads nothing is disconnected. It reconnects when it needs more."
    )


class ForumSwitch(Group):
    forum_url: WebAddress | None = Field(None, description="The Discourse forum to take song requests from.")


class ForumSettings(ForumSwitch):
    forum_api_key: Token = Field(description="An admin API key, or a user API key.")
    forum_username: Annotated[str, AfterValidator(lambda name: name.removeprefix("@"))] | None = Field(
        None, description="The account that an admin key acts as. Leave it unset with a user key."
    )
    forum_categories: Ids = Field(frozenset(), description="Ids of categories to take requests in, such as `4, 7`.")
    forum_topics: Ids = Field(frozenset(), description="Ids of topics to take requests in, such as `12, 34`.")
    forum_songs_per_post: PositiveInt = Field(5, description="Requests taken from one post.")
    forum_songs_per_day: PositiveInt = Field(10, description="Requests taken from one person's posts of one UTC day.")
    forum_replies: bool = Field(False, description="Whether the bot says in the topic what became of the requests.")
    forum_reply_seconds: PositiveFloat = Field(300, description="How long answers are gathered into one reply.")

    @field_validator("forum_topics")
    @classmethod
    def _somewhere(cls, topics: frozenset[int], others: ValidationInfo) -> frozenset[int]:
        if not topics and others.data.get("forum_categories") == frozenset():
            raise ValueError("set it or ROADIE_FORUM_CATEGORIES, to say where song requests are taken")
        return topics


class Timings(Group):
    """The defaults fit lets.dj's rules; tests shorten them."""

    poll_seconds: PositiveFloat = Field(1, description="Between polls, and between sweeps of the board.")
    report_seconds: PositiveFloat = Field(2, description="The least time between a job's `working` reports.")
    keepalive_seconds: PositiveFloat = Field(10, description="Between reports for a job that waits.")
    lease_seconds: PositiveFloat = Field(8, description="How long a silent worker keeps its work.")
    stall_seconds: PositiveFloat = Field(10, description="How long YouTube may send nothing before a retry.")
    retry_seconds: PositiveFloat = Field(1, description="The unit of the waits between retries.")
    pause_seconds: PositiveFloat = Field(
        300,
        description="How long a bot check or rate limit pauses previews and preloads, and an outage rests a preload.",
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
    except ValidationError as error:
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
        kinds, line = traits(info.rebuild_annotation()), lines.get(_name(field))
        is_secret = SecretStr in kinds or HOLDS_SECRET in kinds
        if line and (doubt := line.doubt(is_secret=is_secret, has_spaces=HAS_SPACES in kinds)):
            raise SettingsError(f"{_name(field)} is wrong: line {line.number} of {ENV_FILE} {doubt}")


def _explain(error: ValidationError) -> str:
    problems = []
    for problem in error.errors():
        name = _name(str(problem["loc"][0]))
        if problem["type"] == "missing":
            problems.append(f"{name} is not set (run `roadie init`, or add it to {ENV_FILE})")
        else:
            problems.append(f"{name} is wrong: {problem['msg'].removeprefix('Value error, ')}")
    return "; ".join(problems)
