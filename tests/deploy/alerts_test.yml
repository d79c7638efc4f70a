# For `promtool test rules`. Each check lists every alert that fires, so a stray one fails it too.
rule_files:
  - ../../deploy/prometheus/roadie-alerts.yml
evaluation_interval: 15s

tests:
  - name: one living poller is enough
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 0x40
      - series: 'up{job="roadie", instance="b"}'
        values: 1x20 0x20
    promql_expr_test:
      - expr: &firing count by (alertname, kind, cause, worker, state) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="RoadieDown"}', value: 1}

  - name: Redis and storage go away
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x300
      - series: 'roadie_redis_up{instance="a"}'
        values: 1 0 1x10 0x20
      - series: 'roadie_storage_up{instance="a"}'
        values: 1 0 1x10 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 30s
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="RoadieRedisDown"}', value: 1}
          - {labels: '{alertname="RoadieStorageMissing"}', value: 1}

  - name: guests can't play, for changing reasons
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x300
      - series: 'roadie_playback_up{instance="a", answer="one"}'
        values: 1 0 1x9 0 0 stale
      - series: 'roadie_playback_up{instance="a", answer="another"}'
        values: _x14 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m30s
        exp_samples:
          - {labels: '{alertname="RoadieGuestsCantPlay"}', value: 1}

  - name: a certificate of six days is sound with two left, and not with half a day
    interval: 1m
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x30
      - series: 'roadie_certificate_lifetime_seconds{instance="a"}'
        values: 518400x30
      - series: 'roadie_certificate_left_seconds{instance="a"}'
        values: 172800x10 43200x20
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RoadieCertificateEnding"}', value: 1}

  - name: polls stop
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x300
      - series: 'roadie_last_poll_age_seconds{instance="a"}'
        values: 1x8 15+15x20
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="RoadieNoPoll"}', value: 1}

  - name: a worker restarts, and later stays away
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x300
      - series: 'roadie_workers{kind="fetch"}'
        values: 1 0 0 1x8 0x20
      - series: 'roadie_workers{kind="search"}'
        values: 2x40
    promql_expr_test:
      - expr: *firing
        eval_time: 30s
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="RoadieNoWorker", kind="fetch"}', value: 1}

  - name: only the party's waits count
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x300
      - series: 'roadie_oldest_wait_seconds{kind="preview", preload="true"}'
        values: 9000+15x40
      - series: 'roadie_oldest_wait_seconds{kind="fetch", preload="true"}'
        values: 9000+15x40
      - series: 'roadie_oldest_wait_seconds{kind="fetch", preload="false"}'
        values: 0+15x40
      - series: 'roadie_oldest_wait_seconds{kind="search", preload="false"}'
        values: 0x8 20x20
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="RoadieLongWait", kind="fetch"}', value: 1}
          - {labels: '{alertname="RoadieLongWait", kind="search"}', value: 1}

  - name: failures rise, and two pollers don't count them twice
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x300
      - series: 'roadie_jobs_total{instance="a", kind="fetch", outcome="failed", cause="extractor"}'
        values: 0x60 2x20 4x20
      - series: 'roadie_jobs_total{instance="b", kind="fetch", outcome="failed", cause="extractor"}'
        values: 0x60 2x20 4x20
      - series: 'roadie_jobs_total{instance="a", kind="fetch", outcome="done", cause="none"}'
        values: 0x60 2x40
      - series: 'roadie_jobs_total{instance="a", kind="preview", outcome="failed", cause="private"}'
        values: 0+1x100
      - series: 'roadie_jobs_total{instance="a", kind="search", outcome="failed", cause="network"}'
        values: 0x60 4x40
      - series: 'roadie_jobs_total{instance="a", kind="search", outcome="done", cause="none"}'
        values: 0+5x100
    promql_expr_test:
      - expr: *firing
        eval_time: 19m
        exp_samples: []
      - expr: *firing
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="RoadieFailuresRising", kind="fetch"}', value: 1}

  - name: the very first bot check is seen, and is forgotten
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x300
      - series: 'roadie_retries_total{kind="fetch", cause="bot_check"}'
        values: 0x8 1x100
      - series: 'roadie_jobs_total{instance="a", kind="preview", outcome="failed", cause="rate_limit"}'
        values: 0x8 1x100
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="RoadieBotCheck", cause="bot_check"}', value: 1}
          - {labels: '{alertname="RoadieBotCheck", cause="rate_limit"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: the disk fills, and yt-dlp ages
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x300
      - series: 'roadie_storage_free_bytes'
        values: 5000000000x20 1000000000x280
      - series: 'roadie_ytdlp_age_seconds{worker="fetch@old"}'
        values: 6000000x300
      - series: 'roadie_ytdlp_age_seconds{worker="fetch@new"}'
        values: 600000x300
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: []
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="RoadieLowDisk"}', value: 1}
          - {labels: '{alertname="RoadieOldYtdlp", worker="fetch@old"}', value: 1}

  - name: the forum refuses, stops, and is left off
    interval: 15s
    input_series:
      - series: 'up{job="roadie", instance="a"}'
        values: 1x300
      - series: 'roadie_forum_state{state="refused"}'
        values: 0x4 1x100
      - series: 'roadie_forum_state{state="following"}'
        values: 1x4 0x100
      - series: 'roadie_forum_status_age_seconds'
        values: 10x40 400x20 90000x40
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="RoadieForumStuck", state="refused"}', value: 1}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="RoadieForumStuck", state="refused"}', value: 1}
          - {labels: '{alertname="RoadieForumSilent"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: an alert says what to do
    interval: 15s
    input_series:
      - series: 'roadie_oldest_wait_seconds{kind="fetch", preload="false"}'
        values: 200x8
    alert_rule_test:
      - alertname: RoadieLongWait
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kind: fetch, severity: warning}
            exp_annotations:
              summary: The party's fetch jobs wait too long for a slot.
              action: Add a fetch worker. If the connection has room, raise ROADIE_MAX_TRANSFERS too.
