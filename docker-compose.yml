# Put REPRIOR_API_KEYS=workspace:key and POSTGRES_PASSWORD in .env, then: docker compose up -d --scale worker=2
# Any other REPRIOR_* or AWS_* line of .env reaches the API and the workers. See docs/deployment.md.
name: reprior

x-settings: &settings
  REPRIOR_DATA_DIR: /data
  REPRIOR_DATABASE_URL: postgresql+psycopg://reprior@postgres:5432/reprior
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env. For volumes made without one, see Upgrade in docs/operations.md}
  REPRIOR_BROKER_URL: redis://redis:6379/0
  # If this is empty, the files stay in the volume. For S3, set it to s3://bucket/prefix.
  REPRIOR_STORAGE_URL: ${REPRIOR_STORAGE_URL:-}

x-reprior: &reprior
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  volumes:
    - files:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  logging: &logging
    # The one driver that both Docker and Podman have. It would grow without end unless it is given a size.
    driver: json-file
    options: { max-size: 100m }

services:
  api:
    <<: *reprior
    build: { context: ., target: api }
    command: [reprior, api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${API_PORT:-8000}:8000
    environment:
      <<: *settings
      REPRIOR_API_KEYS: ${REPRIOR_API_KEYS:?set it to workspace:key, in .env or in the shell}
      # Where a dataset's `uri` may lie, such as team=s3://bucket/events/. A folder must also be mounted here.
      REPRIOR_IMPORT_PREFIXES: ${REPRIOR_IMPORT_PREFIXES:-}
    healthcheck:
      # A shell line, since some versions of Podman split a list's items at their spaces.
      test: python -c "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"
      interval: 10s
      timeout: 30s
      start_period: 60s

  worker:
    <<: *reprior
    build: { context: ., target: worker }
    command: [reprior, worker]
    environment:
      <<: *settings
      REPRIOR_API_KEYS: ""
    healthcheck:
      test: [CMD, reprior, worker, --check]
      interval: 30s
      # It starts Python, beside a job that may be using every core.
      timeout: 120s
      start_period: 60s

  redis:
    image: docker.io/library/redis:8
    command: [redis-server, --appendonly, "yes"]
    restart: unless-stopped
    logging: *logging
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 30s

  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: reprior
      POSTGRES_DB: reprior
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # This asks over TCP, because while PostgreSQL first sets itself up, it answers on its socket and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reprior]
      interval: 5s
      start_period: 60s

volumes:
  files:
  postgres:
  redis:
