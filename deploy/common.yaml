# What compose.yaml and compose.worker.yaml extend. It is not run by itself.
services:
  container:
    # `upgrade` builds it for all of them.
    image: roadie
    pull_policy: never
    # Workers load the upgraded yt-dlp from here.
    volumes: ["state:/state"]
    # Passes on signals, and reaps the children of a killed runner.
    init: true
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local

  upgrade:
    extends: {service: container}
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        PUID: ${PUID:-1000}
        PGID: ${PGID:-1000}
    command: [run-role, upgrade, --every, "24"]
    environment:
      ROADIE_LOG_FORMAT: ${ROADIE_LOG_FORMAT:-text}

  role:
    extends: {service: container}
    env_file: .env
    environment:
      ROADIE_DATA_DIR: /data
      ROADIE_STATE_DIR: /state
      ROADIE_BIND: 0.0.0.0:8700
      ROADIE_METRICS_BIND: 0.0.0.0:9700
      # These share the file, but are no business of Roadie's or yt-dlp's.
      REDIS_PASSWORD: ""
      GRAFANA_PASSWORD: ""
      DNS_API_TOKEN: ""
    stop_grace_period: 20s
    healthcheck:
      interval: 30s
      timeout: 15s
      start_period: 60s

  media-worker:
    extends: {service: role}
    volumes:
      # At the same path, so that the setting holds inside too. Without one, it mounts a file that holds nothing.
      - type: bind
        source: ${ROADIE_COLLECTION:-/dev/null}
        target: ${ROADIE_COLLECTION:-/no-collection}
        read_only: true
