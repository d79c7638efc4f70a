"""Reading the poller's port."""

from contextlib import suppress

import requests
from prometheus_client.parser import text_string_to_metric_families

from sandbox.cluster import wait_until


class Scrape:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the samples that have these labels, or None without any."""
        found = [it.value for it in self.samples if it.name == f"roadie_{name}" and labels.items() <= it.labels.items()]
        return sum(found) if found else None


def get(url, **options):
    """The response, or None while nothing listens. The timeout is Prometheus's own for a scrape."""
    with suppress(requests.ConnectionError):
        return requests.get(url, timeout=10, **options)
    return None


def scrape_until(cluster, condition=lambda _: True):
    def scrape():
        response = get(cluster.metrics_url)
        return response and condition(scraped := Scrape(response.text)) and scraped

    return wait_until(scrape, "the metrics")


def health(cluster):
    return get(cluster.metrics_url.replace("/metrics", "/healthz"))
