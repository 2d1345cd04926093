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
      - |
        import os, ssl, urllib.request
        own = ssl.create_default_context(cafile=os.environ["FAULTFERRY_HOME"] + "/site.crt")
        urllib.request.urlopen(f"https://127.0.0.1:{os.environ['FAULTFERRY_PORT']}/readyz", context=own)
    interval: 3s
    start_period: 30s

services:
  source:
    <<: *site
    command: [faultferry-source, serve]
    environment:
      FAULTFERRY_HOME: /homes/source
      FAULTFERRY_HAND_OVER: /hand-over/source
      FAULTFERRY_HOST: 0.0.0.0
      FAULTFERRY_PORT: "8710"
      FAULTFERRY_PUBLIC_URL: https://source:8710
    ports: ["127.0.0.1:8710:8710"]
    volumes: ["source:/homes/source", "source-hand-over:/hand-over/source"]

  target:
    <<: *site
    command: [faultferry-target, serve]
    environment:
      FAULTFERRY_HOME: /homes/target
      FAULTFERRY_HAND_OVER: /hand-over/target
      FAULTFERRY_HOST: 0.0.0.0
      FAULTFERRY_PORT: "8720"
    ports: ["127.0.0.1:8720:8720"]
    volumes: ["target:/homes/target", "target-hand-over:/hand-over/target"]

  # Plays both the owner and the operator, so it reads each site's token and certificate. It exits when the story ends.
  demo:
    <<: *image
    command:
      - faultferry
      - demo
      - --source-site
      - https://source:8710
      - /hand-over/source/admin.token
      - --target-site
      - https://target:8720
      - /hand-over/target/admin.token
    depends_on:
      source: {condition: service_healthy}
      target: {condition: service_healthy}
    volumes: ["source-hand-over:/hand-over/source:ro", "target-hand-over:/hand-over/target:ro"]

volumes:
  source:
  target:
  source-hand-over:
  target-hand-over:
