"""Prints findings as they come in."""

import io
from collections import Counter

import segno
from rich.console import Console
from rich.text import Text

from roadie.base.text import printable
from roadie.monitoring.troubles import Finding

_STYLES = {"ok": "green", "warn": "yellow", "fail": "bold red", "skip": "dim"}


class Report:
    def __init__(self) -> None:
        self._console = Console(soft_wrap=True)
        self._verdicts: Counter[str] = Counter()

    @property
    def failures(self) -> int:
        return self._verdicts["fail"]

    def heading(self, title: str) -> None:
        self._console.print(Text(printable(title), "bold"))

    def add(self, *findings: Finding) -> None:
        for finding in findings:
            self._verdicts[finding.verdict] += 1
            label = (f"  {finding.verdict:<6}", _STYLES[finding.verdict])
            self._console.print(Text.assemble(label, finding.in_full))
            if finding.fix:
                self._console.print(Text(f"        Fix: {printable(finding.fix)}"))

    def sum_up(self) -> None:
        counts = self._verdicts
        summary = f"{counts['ok']} passed, {counts['fail']} failed, {counts['warn']} warned, {counts['skip']} skipped."
        self._console.print(Text(f"\n{summary}", _STYLES["fail" if self.failures else "ok"]))

    def show_code(self, url: str) -> None:
        self._console.print(
            Text(
                "\nScan this with a guest's phone, on the party's Wi-Fi and again on mobile data:"
                "\nit should play a test picture with a tone. The code holds the media token, so don't post it.\n"
            )
        )
        drawing = io.StringIO()
        segno.make_qr(url).terminal(drawing, compact=True)
        # The light squares are the ones drawn, so the colours are fixed for terminals with a light theme.
        self._console.print(Text(drawing.getvalue().rstrip("\n"), "bright_white on black"))
