"""Tries the public address now and then, as a guest would."""

from contextlib import suppress

import structlog
from redis import RedisError

from roadie.base.waiting import Due
from roadie.host.tunnel import TUNNEL
from roadie.letsdj.announcement import ANNOUNCED, Announcement, address_and_token
from roadie.monitoring.checks import Topic
from roadie.monitoring.playback import PLAYBACK, Playback, try_playback
from roadie.monitoring.troubles import Finding
from roadie.services import Services

log = structlog.get_logger()

_AFTER_SUCCESS_SECONDS = 30
_AFTER_FAILURE_SECONDS = 5

_NO_ADDRESS = Finding("fail", "Roadie has no public address yet.", "`roadie doctor` shows why.")


class PlaybackProbe:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._announced: Announcement | None = None
        self._due = Due()
        self._has_failed = False
        self._is_tunnel_down = False
        self.latest: Playback | None = None

    def step(self) -> None:
        try:
            if (announced := ANNOUNCED.read(self._services.redis)) != self._announced:
                self._announced, self._due = announced, Due()
            self._hurry_if_tunnel_dropped()
        except RedisError:
            if not self._announced:
                raise
        if self._due:
            self._note(self._try())
        if self.latest:
            with suppress(RedisError):
                PLAYBACK.write(self._services.redis, self.latest)

    def _hurry_if_tunnel_dropped(self) -> None:
        tunnel, was_down = TUNNEL.read(self._services.redis), self._is_tunnel_down
        self._is_tunnel_down = bool(tunnel and tunnel.trouble)
        if self._is_tunnel_down and not was_down and not self._has_failed:
            self._due = Due()

    def _try(self) -> Playback:
        playback = try_playback(*address_and_token(self._announced)) if self._announced else Playback(_NO_ADDRESS)
        # A tunnel in trouble knows the cause better.
        for cause in [] if playback.works else self._services.checks.run(Topic.TUNNEL).get(Topic.TUNNEL, []):
            if cause.is_trouble:
                return Playback(cause, playback.certificate)
        return playback

    def _note(self, playback: Playback) -> None:
        """It takes two failures in a row, since the media server may just be starting."""
        if playback.works or self._has_failed:
            if not playback.works and (not self.latest or self.latest.works):
                log.warning("guests can't play", reason=playback.finding.in_full, remedy=playback.finding.fix)
            elif playback.works and self.latest and not self.latest.works:
                log.info("guests can play again")
            self.latest = playback
        self._has_failed = not playback.works
        self._due.put_off(_AFTER_SUCCESS_SECONDS if playback.works else _AFTER_FAILURE_SECONDS)
