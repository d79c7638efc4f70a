"""Tries playback, and tells the owner of trouble that would spoil a party and of lists that have finished."""

from contextlib import suppress

import structlog
from redis import RedisError

from poller.forum.requests.intake import BATCH_PREFIX
from roadie.base.text import counted, one_line
from roadie.base.waiting import Due, clock_time
from roadie.host.tunnel import AWAITING_DNS, TUNNEL
from roadie.letsdj.announcement import ANNOUNCED, Announcement, address_and_token
from roadie.monitoring.checks import Topic, judge_playback
from roadie.monitoring.playback import PLAYBACK, Playback, try_playback
from roadie.monitoring.troubles import Finding
from roadie.notifications import Alarms, Outbox
from roadie.preloads.records import Batch
from roadie.services import Services

log = structlog.get_logger()

_WATCHED = (Topic.REDIS, Topic.STORAGE, Topic.POLLER, Topic.WORKERS, Topic.SYNC, Topic.PAUSE, Topic.COLLECTION)

_AFTER_SUCCESS_SECONDS = 30
_AFTER_FAILURE_SECONDS = 5

_NO_ADDRESS = Finding("fail", "Roadie has no public address yet.", "`roadie doctor` shows why.")


class PlaybackProbe:
    """Tries the public address now and then, as a guest would."""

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
                event = "guests can't play" if playback.is_known else "it isn't known whether guests can play"
                log.warning(event, reason=playback.finding.in_full, remedy=playback.finding.fix)
            elif playback.works and self.latest and not self.latest.works:
                log.info("guests can play again")
            self.latest = playback
        self._has_failed = not playback.works
        self._due.put_off(_AFTER_SUCCESS_SECONDS if playback.works else _AFTER_FAILURE_SECONDS)


class Notifier:
    """Its two steps need a loop each, since looking at the lists can hang with the disk."""

    def __init__(self, services: Services, probe: PlaybackProbe, outboxes: list[Outbox]) -> None:
        self._services = services
        self._probe = probe
        self._outboxes = outboxes
        self._alarms = Alarms()
        self._finished: set[str] | None = None

    def watch_troubles(self) -> None:
        found = self._services.checks.run(*_WATCHED)
        # Not the copy in Redis, which may be away. Every start of a quick tunnel waits for DNS, so that is no news.
        if (playback := self._probe.latest) and playback.finding.text != AWAITING_DNS:
            found = judge_playback(playback) | found
            if not playback.certificate:  # Not seen, so not renewed either.
                del found[Topic.CERTIFICATE]
        changes = self._alarms.look(found, clock_time())
        self._tell([change.message for change in changes])

    def watch_lists(self) -> None:
        preloads = self._services.preloads
        self._services.storage.require_mounted()
        finished = preloads.finished_ids()
        if self._finished is None:
            self._finished = set(finished)
        # Each only once, though it opens again with every line that the owner settles.
        new = [it for it in finished if it not in self._finished and not it.startswith(BATCH_PREFIX)]
        self._tell([line for batch in preloads.each(new) if (line := _of_list(batch))])
        self._finished.update(new)

    def _tell(self, lines: list[str]) -> None:
        for outbox in self._outboxes:
            outbox.add(lines)


def _of_list(batch: Batch) -> str | None:
    needy = sum(preload.needs_owner for preload in batch.preloads)
    if len(batch.preloads) == 1 and not needy:
        return None  # Every song that is picked in the console is such a list.
    needs = f"{counted(needy, 'line')} {'needs' if needy == 1 else 'need'} you" if needy else "No line needs you"
    return f"The list “{one_line(batch.origin)}” has finished: {batch.tally}. {needs}."
