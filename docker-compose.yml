# Three replicas on one PostgreSQL, behind HAProxy. docs/deployment.md explains the variables.

x-replica: &replica
  image: lookalike
  pull_policy: never
  environment:
    LOOKALIKE_DATABASE_URL: postgres://lookalike@postgres/lookalike
    # Apart from the URL, where it would have to be percent-encoded.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, to the output of openssl rand -hex 24}
    LOOKALIKE_ADMIN_KEY: ${LOOKALIKE_ADMIN_KEY:?set it in .env, to the output of openssl rand -hex 24}
    LOOKALIKE_SEARCH_KEY: ${LOOKALIKE_SEARCH_KEY:-}
    LOOKALIKE_SEARCH_COLLECTION: ${LOOKALIKE_SEARCH_COLLECTION:-}
    LOOKALIKE_CORS_ORIGIN: ${LOOKALIKE_CORS_ORIGIN:-}
    LOOKALIKE_CONSISTENCY: ${LOOKALIKE_CONSISTENCY:-strong}
    LOOKALIKE_MAX_BODY_MB: ${LOOKALIKE_MAX_BODY_MB:-128}
    # Longer than the balancer takes to notice a failing /readyz.
    LOOKALIKE_SHUTDOWN_DELAY: 3
  networks: [default, database]
  depends_on: [postgres]
  # The delay, 25 s for running requests, and a last snapshot.
  stop_grace_period: 45s
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: lookalike
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, to the output of openssl rand -hex 24}
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lookalike]
      interval: 5s
      start_period: 1m
    stop_grace_period: 2m
    restart: unless-stopped

  replica-1:
    <<: *replica
    build: .
    volumes: ["replica-1:/data"]

  replica-2:
    <<: *replica
    volumes: ["replica-2:/data"]

  replica-3:
    <<: *replica
    volumes: ["replica-3:/data"]

  balancer:
    image: haproxy:3.0
    ports: ["${LOOKALIKE_PUBLISH:-127.0.0.1:7373}:7373"]
    volumes: ["./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    # No outside name server, so that a stopped replica's name cannot resolve to another host.
    dns: 127.0.0.1
    depends_on: [replica-1, replica-2, replica-3]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

networks:
  database:
    internal: true

volumes:
  postgres:
  replica-1:
  replica-2:
  replica-3:
