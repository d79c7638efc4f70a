# A machine with only workers, which joins over Redis and NFS: see docs/several-machines.md.
x-role: &role
  extends: {file: common.yaml, service: role}
  environment:
    ROADIE_REDIS_URL: ${ROADIE_REDIS_URL:?set it in .env}
  volumes:
    - type: volume
      source: library
      target: /data
      volume: {nocopy: true}

services:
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

volumes:
  state:
  library:
    driver_opts:
      type: nfs
      # Never add nocto: a song must be whole as soon as another machine opens it.
      o: addr=${NFS_SERVER:?set it in .env},nfsvers=4.1,hard,noatime
      device: :${NFS_EXPORT:?set it in .env}
