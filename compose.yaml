# One match: `docker compose up`. docs/commands.md lists the variables.
name: cogpit

x-seat: &seat
  pull_policy: never
  init: true
  user: "65534:65534"
  read_only: true
  tmpfs: ["/tmp:size=64m,exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  dns: [127.0.0.1] # older engines forward a sealed network's lookups (CVE-2024-29018)
  mem_limit: ${SEAT_MEMORY:-512m}
  memswap_limit: ${SEAT_MEMORY:-512m}
  cpus: ${SEAT_CPUS:-1}
  pids_limit: 128
  logging: {driver: json-file, options: {max-size: 1m}}

# Docker gives every container the proxies of its config.json, passwords and all, unless each is set.
x-no-proxies: &no-proxies
  {http_proxy: "", https_proxy: "", ftp_proxy: "", all_proxy: "", no_proxy: "",
   HTTP_PROXY: "", HTTPS_PROXY: "", FTP_PROXY: "", ALL_PROXY: "", NO_PROXY: ""}

x-sealed: &sealed
  internal: true
  # Without this, a seat could reach services on the host.
  driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}

services:
  # It only builds the seats' default image, and has no container. A seat's own tag is thus never overwritten.
  player:
    image: cogpit-player
    pull_policy: build
    build: {context: ., dockerfile: deploy/Dockerfile, target: cogpit-player, args: [BASE_IMAGE]}
    scale: 0
    network_mode: none

  referee:
    image: cogpit
    pull_policy: build
    build: {context: ., dockerfile: deploy/Dockerfile, args: [BASE_IMAGE]}
    command: [python, -m, cogpit.from_variables, --compose]
    user: "0:0" # it becomes the owner of ./matches at once
    volumes: ["./matches:/work/matches"]
    networks: [default, seat0, seat1, seat2, seat3, seat4]
    depends_on: [seat0, seat1, seat2, seat3, seat4]
    ports: ["127.0.0.1:${WATCH_PORT:-8642}:${WATCH_PORT:-8642}"]
    extra_hosts: ["host.docker.internal:host-gateway"] # for a model on this machine
    env_file: [{path: .env, required: false}] # for any other key that a model table names
    environment:
      - WATCH_PORT=${WATCH_PORT:-8642}
      - COGPIT_UNDER_COMPOSE=1
      - GAME
      - SEED
      - PLAY_ARGS
      - ANTHROPIC_API_KEY
      - ANTHROPIC_BASE_URL
      - ANTHROPIC_WORKSPACE_ID
      - OPENAI_API_KEY
      - OPENAI_BASE_URL
      - OPENROUTER_API_KEY
      - OPENROUTER_BASE_URL
      - GEMINI_API_KEY
      - GEMINI_BASE_URL
      - GOOGLE_API_KEY
      - GOOGLE_GEMINI_BASE_URL
      - OLLAMA_API_KEY
      - OLLAMA_BASE_URL
      - OLLAMA_HOST
      - AWS_BEARER_TOKEN_BEDROCK
      - COGPIT_MODELS
      - COGPIT_LOG=${COGPIT_LOG:-text}
      # The referee is told who should be in each seat, so that it can refuse a mix-up.
      - PLAYER_PROMPT
      - PLAYER_SCRIPTED
      - SEAT0_PROMPT
      - SEAT0_SCRIPTED
      - SEAT0_IMAGE
      - SEAT1_PROMPT
      - SEAT1_SCRIPTED
      - SEAT1_IMAGE
      - SEAT2_PROMPT
      - SEAT2_SCRIPTED
      - SEAT2_IMAGE
      - SEAT3_PROMPT
      - SEAT3_SCRIPTED
      - SEAT3_IMAGE
      - SEAT4_PROMPT
      - SEAT4_SCRIPTED
      - SEAT4_IMAGE

  seat0:
    <<: *seat
    image: ${SEAT0_IMAGE:-cogpit-player}
    networks: [seat0]
    environment:
      <<: *no-proxies
      PLAYER_PROMPT: ${SEAT0_PROMPT:-${PLAYER_PROMPT:-}}
      PLAYER_SCRIPTED: ${SEAT0_SCRIPTED:-${PLAYER_SCRIPTED:-}}

  seat1:
    <<: *seat
    image: ${SEAT1_IMAGE:-cogpit-player}
    networks: [seat1]
    environment:
      <<: *no-proxies
      PLAYER_PROMPT: ${SEAT1_PROMPT:-}
      PLAYER_SCRIPTED: ${SEAT1_SCRIPTED:-}

  seat2:
    <<: *seat
    image: ${SEAT2_IMAGE:-cogpit-player}
    networks: [seat2]
    environment:
      <<: *no-proxies
      PLAYER_PROMPT: ${SEAT2_PROMPT:-}
      PLAYER_SCRIPTED: ${SEAT2_SCRIPTED:-}

  seat3:
    <<: *seat
    image: ${SEAT3_IMAGE:-cogpit-player}
    networks: [seat3]
    environment:
      <<: *no-proxies
      PLAYER_PROMPT: ${SEAT3_PROMPT:-}
      PLAYER_SCRIPTED: ${SEAT3_SCRIPTED:-}

  seat4:
    <<: *seat
    image: ${SEAT4_IMAGE:-cogpit-player}
    networks: [seat4]
    environment:
      <<: *no-proxies
      PLAYER_PROMPT: ${SEAT4_PROMPT:-}
      PLAYER_SCRIPTED: ${SEAT4_SCRIPTED:-}

networks:
  seat0: *sealed
  seat1: *sealed
  seat2: *sealed
  seat3: *sealed
  seat4: *sealed
