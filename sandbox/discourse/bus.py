"""The `/latest` channel of the message bus."""

from typing import Any

from sandbox.discourse.clock import Clock

CHANNEL = "/latest"


class Bus:
    def __init__(self, clock: Clock, hold_seconds: float) -> None:
        self._clock = clock
        self._hold_seconds = hold_seconds
        self._topic_ids: list[int] = []
        self._closed = False

    def publish(self, topic_id: int) -> None:
        self._topic_ids.append(topic_id)

    def reset(self) -> None:
        """Count from zero again, as when the forum loses its Redis."""
        self._topic_ids = []

    def close(self) -> None:
        """Release every held poll."""
        self._closed = True

    def poll(self, last_id: int) -> list[dict[str, Any]]:
        if not 0 <= last_id <= len(self._topic_ids):
            return [_message(-1, "/__status", {CHANNEL: len(self._topic_ids)})]
        self._clock.wait_until(lambda: self._closed or len(self._topic_ids) > last_id, self._hold_seconds)
        return [
            _message(message_id, CHANNEL, {"topic_id": topic_id, "message_type": "latest"})
            for message_id, topic_id in enumerate(self._topic_ids[last_id:], start=last_id + 1)
        ]


def _message(message_id: int, channel: str, data: dict[str, Any]) -> dict[str, Any]:
    return {"global_id": message_id, "message_id": message_id, "channel": channel, "data": data}
