"""`roadie doctor`."""

from typing import Annotated

import typer

from roadie.base import logs


def doctor(
    youtube: Annotated[
        bool, typer.Option("--youtube", help="Also have each worker search YouTube and download a few seconds.")
    ] = False,
    notify: Annotated[bool, typer.Option("--notify", help="Also send a test to ROADIE_NOTIFY_URLS.")] = False,
) -> None:
    """Check the whole installation, and name the fix for whatever is wrong. It is safe during a party."""
    from roadie.cli.doctor.examination import examine
    from roadie.cli.doctor.report import Report

    # The report says everything that the log would.
    logs.configure("doctor", as_json=False, level="critical")
    report = Report()
    examine(report, youtube=youtube, notify=notify)
    raise typer.Exit(1 if report.failures else 0)
