# planwarden and its Redis. docs/install.md says how to write .env and config/planwarden.yaml.
name: planwarden

services:
  planwarden:
    build: ../..
    image: planwarden
    pull_policy: build
    restart: unless-stopped
    # Stopping the container kills its applies. Keep this above limits.drain plus limits.grace.
    stop_grace_period: 35m
    depends_on:
      redis: {condition: service_healthy}
    env_file: .env
    environment:
      REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env to the output of `openssl rand -hex 32`}@redis:6379/0
      PLANWARDEN_KEY: ${PLANWARDEN_KEY:?set it in .env to the output of `openssl rand -hex 32`}
    ports:
      - ${PLANWARDEN_PUBLISH:-127.0.0.1:4141}:4141
    volumes:
      - {type: bind, source: ./config, target: /etc/planwarden, read_only: true, bind: {create_host_path: false}}
      - data:/var/lib/planwarden
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:4141/readyz"]
      interval: 30s
      timeout: 5s

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    # A lost write could make an apply run twice, and an evicted key is a lost lock.
    # The password keeps out plans, which run their author's code on this network.
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    user: redis
    volumes:
      - redis:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      retries: 12

volumes:
  data:
  redis:
