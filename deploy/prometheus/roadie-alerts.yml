# Every poller exports the whole cluster, so each rule takes max or min over pollers before any sum.
groups:
  - name: roadie
    rules:
      - alert: RoadieDown
        expr: absent(up{job="roadie"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No poller answers Prometheus.
          action: Start the poller. If it runs, compare ROADIE_METRICS_BIND with roadie-targets.yml.

      - alert: RoadieGuestsCantPlay
        expr: max(roadie_playback_up) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Guests can't play songs through the public address.
          action: The first line of `roadie status` gives the cause and its remedy.

      - alert: RoadieCertificateEnding
        expr: min(roadie_certificate_left_seconds / roadie_certificate_lifetime_seconds) < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The public address's certificate is in the last tenth of its term.
          action: Renew it. The proxy's log says why it hasn't.

      - alert: RoadieRedisDown
        expr: max(roadie_redis_up) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Redis does not answer. Songs in the library play, but no job is claimed.
          action: Start Redis, and check ROADIE_REDIS_URL with `roadie doctor`.

      - alert: RoadieStorageMissing
        expr: roadie_storage_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Shared storage is missing or hung at {{ $labels.instance }}.
          action: Mount ROADIE_DATA_DIR. Don't run `roadie init`, which would start an empty library.

      - alert: RoadieNoPoll
        expr: min(roadie_last_poll_age_seconds) > 30
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No poll of lets.dj has succeeded for a minute.
          action: Run `roadie doctor`, which checks the connection and ROADIE_SYNC_TOKEN.

      - alert: RoadieNoWorker
        expr: max by (kind) (roadie_workers) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.kind }} worker is running.
          action: Start `roadie worker {{ $labels.kind }}`, or read its log.

      # Preloads are left out: they may wait for hours. A fetch has ten minutes, and the others about one.
      - alert: RoadieLongWait
        expr: |
          max by (kind) (roadie_oldest_wait_seconds{preload="false", kind="fetch"}) > 120
          or max by (kind) (roadie_oldest_wait_seconds{preload="false", kind!="fetch"}) > 10
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: The party's {{ $labels.kind }} jobs wait too long for a slot.
          action: >-
            Add a {{ $labels.kind }} worker.
            {{- if eq $labels.kind "fetch" }} If the connection has room, raise ROADIE_MAX_TRANSFERS too.{{ end }}

      # Causes that lie in the chosen video are left out, and so are those of RoadieBotCheck.
      # no_stream, damaged and restricted_mode count, since many of them at once point at yt-dlp or the network.
      - alert: RoadieFailuresRising
        expr: |
          (
            sum by (kind) (max without (instance) (increase(roadie_jobs_total{outcome="failed",
              cause!~"bad_request|private|copyright|removed|region|age_gate|members_only|not_started|live|too_long|too_large|no_match",
              cause!~"bot_check|rate_limit|paused"}[15m]))) > 2.5
          )
          / sum by (kind) (max without (instance) (increase(roadie_jobs_total[15m]))) > 0.2
        labels: {severity: critical}
        annotations:
          summary: Over a fifth of recent {{ $labels.kind }} jobs failed through no fault of the video.
          action: The worker's log gives each cause and its remedy. Most often it is `roadie upgrade`.

      - alert: RoadieBotCheck
        expr: |
          max by (cause) (increase(roadie_retries_total{cause=~"bot_check|rate_limit"}[15m])) > 0
          or max by (cause) (increase(roadie_jobs_total{cause=~"bot_check|rate_limit"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: YouTube is limiting Roadie ({{ $labels.cause }}).
          action: Wait. If it goes on, add --cookies or --sleep-requests 1 to ROADIE_YTDLP_ARGS.

      - alert: RoadieLowDisk
        expr: min(roadie_storage_free_bytes) < 2e9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Shared storage has under 2 GB free.
          action: Free some space, or set ROADIE_LIBRARY_MAX_MB.

      - alert: RoadieOldYtdlp
        expr: max by (worker) (roadie_ytdlp_age_seconds) > 60 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: yt-dlp on {{ $labels.worker }} is over 60 days old.
          action: Run `roadie upgrade` there, and read the log of its scheduled upgrade.

      # The forum's last status stays in Redis when you turn the forum off, so these two end after a day.
      - alert: RoadieForumStuck
        expr: |
          max by (state) (roadie_forum_state{state=~"refused|broken"}) == 1
          and on () min(roadie_forum_status_age_seconds) < 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The forum's requests are not being read ({{ $labels.state }}).
          action: Run `roadie doctor`, which gives the cause.

      - alert: RoadieForumSilent
        expr: min(roadie_forum_status_age_seconds) > 300 < 86400
        labels: {severity: warning}
        annotations:
          summary: The forum role has stopped.
          action: Start `roadie forum`, or read its log.
