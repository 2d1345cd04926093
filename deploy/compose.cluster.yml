# Gives each site a PostgreSQL server of its own, and workers that scale. See docs/operations.md#containers.
#   docker compose -f docker-compose.yml -f deploy/compose.cluster.yml up --scale target-worker=4

# Under another name it gets other volumes, which it needs: a home belongs to one database.
name: faultferry-cluster

x-container: &container
  image: faultferry:local
  pull_policy: never
  init: true
  cap_drop: [ALL]

# Makes the database's password once, in the two forms that its server and its clients read.
x-password: &password
  <<: *container
  command:
    - python
    - -c
    - |
      import pathlib, secrets, sys
      from faultferry.files import write_atomically
      password = pathlib.Path(sys.argv[1], "password")
      if not password.exists():
          write_atomically(password, secrets.token_hex().encode(), mode=0o644)  # the server is another user
      write_atomically(password.with_name("pgpass"), b"*:*:*:*:" + password.read_bytes(), mode=0o600)
    - /login
  network_mode: none

x-database: &database
  image: postgres:17-bookworm
  user: postgres
  cap_drop: [ALL]
  restart: unless-stopped
  command: [postgres, -c, max_connections=300]
  environment:
    POSTGRES_USER: faultferry
    POSTGRES_PASSWORD_FILE: /login/password
  healthcheck:
    # Over TCP, since the server that sets up a new database listens only on a socket.
    test: [CMD, pg_isready, --host, 127.0.0.1, --username, faultferry]
    interval: 5s
    start_period: 2m

x-worker: &worker
  <<: *container
  restart: unless-stopped
  deploy: {replicas: 1}
  healthcheck:
    test: [CMD, python, -c, "import os, psycopg; psycopg.connect(os.environ['FAULTFERRY_DATABASE_URL']).close()"]
    interval: 10s
    start_period: 2m

x-source-places: &source-places
  FAULTFERRY_HOME: /homes/source
  FAULTFERRY_DATABASE_URL: postgresql://faultferry@source-database:5432/faultferry
  PGPASSFILE: /login/pgpass

x-target-places: &target-places
  FAULTFERRY_HOME: /homes/target
  FAULTFERRY_DATABASE_URL: postgresql://faultferry@target-database:5432/faultferry
  PGPASSFILE: /login/pgpass

services:
  source-password:
    <<: *password
    volumes: ["source-login:/login"]

  source-database:
    <<: *database
    depends_on:
      source-password: {condition: service_completed_successfully}
    networks: [source]
    volumes: ["source-database:/var/lib/postgresql/data", "source-login:/login:ro"]

  source:
    environment: {<<: *source-places, FAULTFERRY_WORKERS: "0"}
    depends_on:
      source-database: {condition: service_healthy}
    volumes: ["source-login:/login:ro"]

  source-worker:
    <<: *worker
    command: [faultferry-source, worker]
    environment: *source-places
    depends_on:
      source: {condition: service_healthy}
    networks: [source]
    volumes: ["source:/homes/source", "source-login:/login:ro"]

  target-password:
    <<: *password
    volumes: ["target-login:/login"]

  target-database:
    <<: *database
    depends_on:
      target-password: {condition: service_completed_successfully}
    networks: [target]
    volumes: ["target-database:/var/lib/postgresql/data", "target-login:/login:ro"]

  target:
    environment: {<<: *target-places, FAULTFERRY_WORKERS: "0"}
    depends_on:
      target-database: {condition: service_healthy}
    volumes: ["target-login:/login:ro"]

  target-worker:
    <<: *worker
    command: [faultferry-target, worker]
    deploy: {replicas: 2}
    environment: *target-places
    depends_on:
      target: {condition: service_healthy}
    networks: [target]
    volumes: ["target:/homes/target", "target-login:/login:ro"]

  demo:
    depends_on:
      source-worker: {condition: service_healthy}
      target-worker: {condition: service_healthy}

volumes:
  source-database:
  target-database:
  source-login:
  target-login:
