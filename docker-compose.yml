# rlyard on Postgres, Redis and S3. docs/operations.md shows how to make the secrets and start it.
name: rlyard

x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: rlyard
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in .env}

x-back-ends: &back-ends
  <<: *s3-credentials
  AWS_ENDPOINT_URL: http://storage:8333
  RLYARD_DATABASE_URL: postgresql://rlyard:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/rlyard
  RLYARD_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  RLYARD_STORAGE_URL: s3://rlyard

x-rlyard: &rlyard
  build: .
  init: true
  environment: *back-ends
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}

x-often: &often
  interval: 5s
  timeout: 10s
  retries: 5
  start_period: 60s

services:
  api:
    <<: *rlyard
    command: [rlyard, api, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *back-ends
      RLYARD_API_KEYS: ${RLYARD_API_KEYS:?set it in .env}
      RLYARD_ACT_KEYS: ${RLYARD_ACT_KEYS:-}
    # Plain HTTP, so only for this machine. Put a proxy with TLS in front of it.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *rlyard
    command: [rlyard, worker, --slots, "${RLYARD_SLOTS:-2}"]
    volumes: ["compiled:/home/rlyard/.cache"]
    stop_grace_period: 90s # Running jobs save a checkpoint first.
    healthcheck:
      <<: *often
      interval: 60s
      test: [CMD, rlyard, check-worker]

  migrate:
    <<: *rlyard
    command: [rlyard, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      storage: {condition: service_healthy}

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: rlyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, rlyard]

  redis:
    image: redis:7
    # Nothing is saved, since a lost message costs a second.
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    restart: unless-stopped
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  storage:
    image: chrislusf/seaweedfs:4.18
    # Only its S3 port checks credentials, so the others stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *s3-credentials
    volumes: ["files:/data"]
    restart: unless-stopped
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

volumes:
  compiled:
  database:
  files:
