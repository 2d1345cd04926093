# Gives the target site a Mosquitto broker, and a service that ingests from it. See docs/ingestion.md.
#   export MQTT_DEVICE_PASSWORD=... MQTT_INGEST_PASSWORD=...
#   docker compose -f docker-compose.yml -f deploy/compose.mqtt.yml up

x-container: &container
  image: faultferry:local
  pull_policy: never
  init: true
  cap_drop: [ALL]

services:
  target-broker:
    image: eclipse-mosquitto:2.0
    user: mosquitto
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 2m  # to save a long queue
    environment:
      DEVICE_PASSWORD: ${MQTT_DEVICE_PASSWORD:?set it to the password that devices will use}
      INGEST_PASSWORD: ${MQTT_INGEST_PASSWORD:?set it to a second password, for the ingest service}
    command:
      - sh
      - -ec
      - |
        umask 077
        printf 'device:%s\ningest:%s\n' "$$DEVICE_PASSWORD" "$$INGEST_PASSWORD" > /tmp/passwords
        mosquitto_passwd -U /tmp/passwords
        printf 'user device\ntopic write faultferry/#\nuser ingest\ntopic read faultferry/#\n' > /tmp/acl
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    healthcheck:
      test: [CMD-SHELL, 'mosquitto_sub -u ingest -P "$$INGEST_PASSWORD" -t faultferry/health -E']
      interval: 30s
      start_period: 2m
    networks: [target]
    ports: ["127.0.0.1:1883:1883"]
    volumes: ["target-broker:/mosquitto/data", "./deploy/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro"]

  # Makes a diagnose-only token once, so that the ingest service never sees the administrator's.
  target-ingest-token:
    <<: *container
    command:
      - python
      - -c
      - |
        import pathlib, secrets, shutil, sys
        from faultferry.files import write_atomically
        from faultferry.service.connection import Connection
        from faultferry.service.target_client import TargetClient
        url, admin, token = sys.argv[1], *map(pathlib.Path, sys.argv[2:])
        shutil.copy(admin.with_name("site.crt"), token.parent)
        if not token.exists():
            with TargetClient.connect(Connection(url=url, token_file=admin)) as site:
                issued = site.create_token(f"ingest-{secrets.token_hex(3)}", "diagnose-only")
            write_atomically(token, issued.token.encode(), mode=0o600)
      - https://target:8720
      - /hand-over/target/admin.token
      - /homes/ingest/ingest.token
    environment:
      no_proxy: target
    depends_on:
      target: {condition: service_healthy}
    networks: [target]
    volumes: ["target-hand-over:/hand-over/target:ro", "target-ingest:/homes/ingest"]

  target-ingest:
    <<: *container
    restart: unless-stopped
    command: [faultferry-target, ingest]
    environment:
      FAULTFERRY_MQTT: mqtt://ingest@target-broker:1883/faultferry
      FAULTFERRY_MQTT_PASSWORD: ${MQTT_INGEST_PASSWORD}
      FAULTFERRY_STATE: /homes/ingest/state
      FAULTFERRY_URL: https://target:8720
      FAULTFERRY_TOKEN_FILE: /homes/ingest/ingest.token
      no_proxy: target
    depends_on:
      target-broker: {condition: service_healthy}
      target-ingest-token: {condition: service_completed_successfully}
    networks: [target]
    volumes: ["target-ingest:/homes/ingest"]

volumes:
  target-broker:
  target-ingest:
