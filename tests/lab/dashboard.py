"""Grafana's panels, as the NAS's Prometheus answers their queries."""

import json
import math
import shlex
import time

from tests.lab.guest import Guest
from tests.lab.manual import CHECKOUT

Lines = dict[str, list[tuple[float, float]]]
"""The times and values of each line, by its legend."""

_STEP_SECONDS = 15


def read_panels(nas: Guest, seconds: int) -> dict[str, Lines]:
    """By their titles, over so many seconds up to now."""
    dashboard = json.loads((CHECKOUT / "deploy/grafana/dashboards/roadie.json").read_text())
    targets = [(panel["title"], target) for panel in dashboard["panels"] for target in panel.get("targets", [])]
    answers = nas.run("\n".join(_request(target, seconds) for _, target in targets)).splitlines()
    panels: dict[str, Lines] = {title: {} for title, _ in targets}
    for (title, target), answer in zip(targets, answers, strict=True):
        for series in json.loads(answer)["data"]["result"]:
            legend = target["legendFormat"]
            for label in {*series["metric"], "remedy"}:
                legend = legend.replace(f"{{{{{label}}}}}", series["metric"].get(label, ""))
            if points := [(at, float(value)) for at, value in series["values"] if not math.isnan(float(value))]:
                panels[title][legend.strip()] = points
    return panels


def _request(target: dict[str, str], seconds: int) -> str:
    now = int(time.time())
    query = target["expr"].replace("$__rate_interval", f"{4 * _STEP_SECONDS}s").replace("$__range", f"{seconds}s")
    fields = {"query": query, "start": now - seconds * bool(target["range"]), "end": now, "step": _STEP_SECONDS}
    options = [f"--data-urlencode {shlex.quote(f'{name}={value}')}" for name, value in fields.items()]
    return f"curl -sSf -w '\\n' {' '.join(options)} http://127.0.0.1:9090/api/v1/query_range"
