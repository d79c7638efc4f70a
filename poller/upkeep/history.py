"""Moves the board's events to shared storage, and gives Redis back the play times that it has lost."""

from poller.lead import Lead
from roadie.services import Services


class Archiving:
    def __init__(self, services: Services, lead: Lead) -> None:
        self._services = services
        self._lead = lead
        self._restored_epoch: str | None = None

    def step(self) -> None:
        services, history = self._services, self._services.history
        if (epoch := services.board.epoch) != self._restored_epoch:
            services.last_used.restore({it.song: it.at for it in history.stored() if it.what == "played"})
            self._restored_epoch = epoch
        with self._lead.fence() as drafts:
            while self._lead.is_held() and history.archive(drafts):
                pass
