# Laid over release 2's docker-compose.yml, whose log driver and health check Podman cannot run.
services:
  api:
    image: reprior-test-release-2
    logging: &logging { driver: json-file }
    healthcheck: { disable: true }
  worker:
    image: reprior-test-release-2
    logging: *logging
    healthcheck: { disable: true }
  redis: { image: docker.io/library/redis:8, logging: *logging }
  postgres: { image: docker.io/library/postgres:17, logging: *logging }
