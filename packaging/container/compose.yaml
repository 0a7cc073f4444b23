# The README's demo, beside a `serve` whose /dev/shm it shares:
#
#     docker compose -f packaging/container/compose.yaml up --build
#
# While it runs, http://127.0.0.1:9464/metrics shows the demo's filter too.
# This file has not been run. docs/systems.md says what has been run instead.
name: shmbloom

x-build: &build
  context: ../..
  dockerfile: packaging/container/Dockerfile

services:
  filters:
    build: *build
    command: [shmbloom, serve, /etc/shmbloom/demo.conf]
    ipc: shareable
    shm_size: 256m
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["state:/var/lib/shmbloom"]
    healthcheck:
      test: shmbloom check skus SKU-1 | grep -q ^maybe
      interval: 2s
      retries: 30

  demo:
    build: *build
    ipc: service:filters
    depends_on:
      filters: {condition: service_healthy}

volumes:
  state:
