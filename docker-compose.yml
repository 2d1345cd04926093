name: faultferry

x-image: &image
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true

x-site: &site
  <<: *image
  restart: unless-stopped
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import os, urllib.request as r; r.urlopen(f"http://127.0.0.1:{os.environ['FAULTFERRY_PORT']}/readyz")
    interval: 3s
    start_period: 30s

services:
  source:
    <<: *site
    command: [faultferry-source, serve]
    environment:
      FAULTFERRY_HOME: /homes/source
      FAULTFERRY_HOST: 0.0.0.0
      FAULTFERRY_PORT: "8710"
      FAULTFERRY_PUBLIC_URL: http://source:8710
    ports: ["127.0.0.1:8710:8710"]
    volumes: ["source:/homes/source"]

  target:
    <<: *site
    command: [faultferry-target, serve]
    environment:
      FAULTFERRY_HOME: /homes/target
      FAULTFERRY_HOST: 0.0.0.0
      FAULTFERRY_PORT: "8720"
    ports: ["127.0.0.1:8720:8720"]
    volumes: ["target:/homes/target"]

  # Plays both the owner and the operator, so it reads each site's token. It exits when the story ends.
  demo:
    <<: *image
    command:
      - faultferry
      - demo
      - --source-site
      - http://source:8710
      - /homes/source/admin.token
      - --target-site
      - http://target:8720
      - /homes/target/admin.token
    depends_on:
      source: {condition: service_healthy}
      target: {condition: service_healthy}
    volumes: ["source:/homes/source:ro", "target:/homes/target:ro"]

volumes:
  source:
  target:
