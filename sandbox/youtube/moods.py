"""How YouTube treats one household on a bad day, whichever video it asks for."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

HANG_UP = 0
# The players that yt-dlp poses as by default. Only the first runs YouTube's script.
TV, HEADSET = "TVHTML5", "VISIONOS"

Treatment = Literal["challenge", "withhold", "withhold all"]


@dataclass
class Mood:
    outages: dict[str, int] = field(default_factory=dict)
    """A status or HANG_UP, for "script", "manifest", "search" or a player's name. Pages still load."""
    failures_left: float = math.inf
    """The outages end once this many requests have failed."""
    treatments: dict[str, Treatment] = field(default_factory=dict)
    """By player. A challenge can't be solved. Of what is withheld, format 18 is the last to go."""
    offers_hls: bool = False
    """At 360p and 720p, beside whatever else there is."""
    accounts: set[str] = field(default_factory=set)
    """The LOGIN_INFO cookies that are signed in. Any other is cleared, as after a browser has rotated it."""
    wants_account: bool = False
    """A bot check for whoever is not signed in."""

    def outage(self, what: str) -> int | None:
        if what not in self.outages or self.failures_left < 1:
            return None
        self.failures_left -= 1
        return self.outages[what]

    def treat(self, client: str, streaming: dict[str, Any], merged: dict[str, Any]) -> dict[str, Any]:
        if not (treatment := self.treatments.get(client)):
            return streaming
        separate = streaming.get("adaptiveFormats", [])
        if treatment == "challenge":
            return streaming | {"adaptiveFormats": [it | {"url": f"{it['url']}&n=riddle"} for it in separate]}
        # Streams that only YouTube's own protocol, SABR, can fetch are listed with no address.
        listed = [{name: value for name, value in it.items() if name != "url"} for it in separate]
        return streaming | {"adaptiveFormats": listed, "formats": [merged] if treatment == "withhold" else []}
