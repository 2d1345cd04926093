# Both sites and the demo. See docs/operations.md#containers.
name: faultferry

x-container: &container
  image: faultferry:local
  pull_policy: never  # the source service builds it
  init: true
  cap_drop: [ALL]

x-site: &site
  <<: *container
  restart: unless-stopped
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        import http.client, os, ssl, sys
        own = ssl.create_default_context(cafile=os.environ["FAULTFERRY_HOME"] + "/site.crt")
        site = http.client.HTTPSConnection("127.0.0.1", int(os.environ["FAULTFERRY_PORT"]), context=own)
        site.request("GET", "/readyz")
        sys.exit(site.getresponse().status != 200)
    interval: 5s
    start_period: 2m

services:
  source:
    <<: *site
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [faultferry-source, serve]
    environment:
      FAULTFERRY_HOME: /homes/source
      FAULTFERRY_HAND_OVER: /hand-over/source
      FAULTFERRY_HOST: 0.0.0.0
      FAULTFERRY_PORT: "8710"
      FAULTFERRY_PUBLIC_URL: https://source:8710
    networks: [source, link]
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
      FAULTFERRY_PUBLIC_URL: https://localhost:8720  # for the links in its messages
      no_proxy: source  # Docker passes on its host's proxy, which cannot reach the link
    networks: [target, link]
    ports: ["127.0.0.1:8720:8720"]
    volumes: ["target:/homes/target", "target-hand-over:/hand-over/target"]

  # Plays both the owner and the operator, so it reads each site's token and certificate. It exits when the story ends.
  demo:
    <<: *container
    command:
      - faultferry
      - demo
      - --source-site
      - https://source:8710
      - /hand-over/source/admin.token
      - --target-site
      - https://target:8720
      - /hand-over/target/admin.token
    environment:
      no_proxy: source,target
    depends_on:
      source: {condition: service_healthy}
      target: {condition: service_healthy}
    networks: [link]
    volumes: ["source-hand-over:/hand-over/source:ro", "target-hand-over:/hand-over/target:ro"]

networks:
  source:
  target:
  link: {internal: true}

volumes:
  source:
  target:
  source-hand-over:
  target-hand-over:
