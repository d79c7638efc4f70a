# Each poller's ROADIE_METRICS_BIND.
- targets: ["127.0.0.1:9700"]
