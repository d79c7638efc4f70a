# Everything on one machine: see docs/one-machine.md.
x-role: &role
  extends: {file: common.yaml, service: role}
  environment: &settings
    ROADIE_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    # Required here because `roadie init` would save them inside its container, and lose them.
    ROADIE_SYNC_TOKEN: ${ROADIE_SYNC_TOKEN:?set it in .env}
    ROADIE_MEDIA_TOKEN: ${ROADIE_MEDIA_TOKEN:?set it in .env}
  volumes:
    # The long form refuses a missing folder, where the short one would create it.
    - type: bind
      source: ${ROADIE_DATA_DIR:?set it in .env}
      target: /data
  # Roles stop first, so that workers can hand back their work.
  depends_on: [redis]

x-companion: &companion
  restart: unless-stopped
  logging:
    driver: local

services:
  poller:
    <<: *role
    command: [run-role, poller]
    healthcheck: {test: [CMD, roadie, health, poller]}

  serve:
    <<: *role
    command: [run-role, serve]
    healthcheck: {test: [CMD, roadie, health, serve]}
    # For a tunnel or a proxy of your own.
    ports: ["127.0.0.1:8700:8700"]

  forum:
    <<: *role
    command: [run-role, forum]
    healthcheck: {test: [CMD, roadie, health, forum]}

  tunnel:
    <<: *role
    command: [run-role, tunnel]
    healthcheck: {test: [CMD, roadie, health, tunnel]}
    environment:
      <<: *settings
      # A tunnel leads to this address, and the media server is in another container.
      ROADIE_BIND: serve:8700

  fetch:
    <<: *role
    extends: {file: common.yaml, service: media-worker}
    command: [run-role, worker, fetch]
    healthcheck: {test: [CMD, roadie, health, fetch]}
    deploy:
      replicas: ${FETCH_WORKERS:-1}

  search:
    <<: *role
    command: [run-role, worker, search]
    healthcheck: {test: [CMD, roadie, health, search]}
    deploy:
      replicas: ${SEARCH_WORKERS:-1}

  preview:
    <<: *role
    extends: {file: common.yaml, service: media-worker}
    command: [run-role, worker, preview]
    healthcheck: {test: [CMD, roadie, health, preview]}
    deploy:
      replicas: ${PREVIEW_WORKERS:-1}

  # It needs a model first: see docs/voice.md.
  voice:
    <<: *role
    command: [run-role, worker, voice]
    healthcheck: {test: [CMD, roadie, health, voice]}
    deploy:
      replicas: ${VOICE_WORKERS:-0}

  upgrade:
    extends: {file: common.yaml, service: upgrade}

  redis:
    <<: *companion
    image: redis:7.4-alpine
    # A power cut can leave its last write half done, and it refuses to start until that is cut off.
    entrypoint:
      - sh
      - -c
      - echo y | redis-check-aof --fix appendonlydir/appendonly.aof.manifest; exec docker-entrypoint.sh "$$@"
      - sh
    command: [redis-server, /etc/redis/roadie.conf, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes:
      - ./redis.conf:/etc/redis/roadie.conf:ro
      - redis:/data
    healthcheck: {test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]}

  caddy:
    <<: *companion
    profiles: [https]
    image: caddy:2
    # The address is checked at start, since Compose would demand it even with this profile off.
    # Caddy would take a trailing slash for a path, and serve nothing but "/".
    command:
      - sh
      - -c
      - >-
        : "$${ROADIE_BASE_URL:?set it in .env, or take https out of COMPOSE_PROFILES}";
        export ROADIE_BASE_URL="$${ROADIE_BASE_URL%/}";
        exec caddy run --config /etc/caddy/Caddyfile
    environment:
      ROADIE_BASE_URL: ${ROADIE_BASE_URL:-}
      CADDY_UPSTREAM: serve:8700
    ports: ["80:80", "443:443"]
    volumes:
      - ./caddy/Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data

  prometheus:
    <<: *companion
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/roadie-alerts.yml:/etc/prometheus/roadie-alerts.yml:ro
      - ./prometheus/roadie-targets.compose.yml:/etc/prometheus/roadie-targets.yml:ro
      - prometheus:/prometheus

  grafana:
    <<: *companion
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    # Checked at start, since Compose would demand it even with this profile off. Left empty, it would be "admin".
    entrypoint: [sh, -c, ': "$${GF_SECURITY_ADMIN_PASSWORD:?set GRAFANA_PASSWORD in .env}"; exec /run.sh']
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/roadie.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  state:
  redis:
  caddy:
  prometheus:
  grafana:
