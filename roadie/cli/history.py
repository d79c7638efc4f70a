"""`roadie history`."""

from typing import Annotated

import typer

_EVENINGS_SHOWN = 7


def history(csv: Annotated[bool, typer.Option("--csv", help="Print every event, for a spreadsheet.")] = False) -> None:
    """Show what the last party sang, and what happened each evening. Roadie need not be running."""
    from roadie.cli.terminal import say, troubles_in_one_line
    from roadie.monitoring.history import as_csv, evenings, last_party, most_played, not_found
    from roadie.services import Services

    with troubles_in_one_line():
        events = Services().history.read()
        if csv:
            typer.echo(as_csv(events), nl=False)
            return
        if party := last_party(events):
            say(f"What the party sang on {party.heading}")
            for it in party.events:
                say(f"  {it.time:%H:%M}  {it.label}")
        for heading, ranking in (
            ("Most played", most_played(events)),
            ("Searches that found nothing", not_found(events)),
        ):
            if ranking:
                say(heading)
            for name, count in ranking:
                say(f"  {count:>5}  {name}")
        if len(every := evenings(events)) > _EVENINGS_SHOWN:
            say(f"The last {_EVENINGS_SHOWN} of {len(every):,} evenings. --csv has them all.")
        for evening in every[-_EVENINGS_SHOWN:]:
            say(f"{evening.heading}: {evening.tally}")
            for it in evening.events:
                error = f": {it.kind}: {it.error}" if it.error else ""
                say(f"  {it.time:%H:%M}  {it.what:<9}  {it.by:<5}  {it.label}{error}")
        if not events:
            say("Nothing has been fetched or played yet.")
