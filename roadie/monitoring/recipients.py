"""The addresses in ROADIE_NOTIFY_URLS. They hold passwords, so one is only ever named by its place and service."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from roadie.base.logs import redact
from roadie.settings.groups import NotifySettings, SettingsError, load


@dataclass(frozen=True)
class Recipient:
    name: str
    _notify: Callable[[str], object]

    def send(self, text: str) -> bool:
        return bool(self._notify(redact(text)))


def load_recipients() -> list[Recipient]:
    if not (urls := load(NotifySettings).notify_urls):
        return []
    # Only now, as it is large.
    from apprise import Apprise, AppriseAsset, NotifyFormat

    for library in ("apprise", "urllib3"):  # Their warnings quote addresses.
        logging.getLogger(library).propagate = False
    services = Apprise(asset=AppriseAsset(app_id="Roadie", app_desc="Roadie"))
    for url in urls.get_secret_value().split():
        place = len(services) + 1
        if not services.add(url.strip(",")):
            raise SettingsError(f"ROADIE_NOTIFY_URLS is wrong: Apprise can't use address {place}")
    return [
        Recipient(
            f"address {place} ({service.service_name})",
            partial(Apprise(service).notify, title="Roadie", body_format=NotifyFormat.TEXT),
        )
        for place, service in enumerate(services, 1)
    ]
