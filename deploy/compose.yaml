name: pinset

x-pinset: &pinset
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  stop_grace_period: 40s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

x-shared: &shared
  PINSET_GITHUB_API: ${PINSET_GITHUB_API:-https://api.github.com}
  PINSET_GITHUB_GIT: ${PINSET_GITHUB_GIT:-https://github.com}
  PINSET_WORKER_TOKEN: ${PINSET_WORKER_TOKEN:-}

services:
  server:
    <<: *pinset
    command: [serve]
    security_opt: [no-new-privileges:true]
    # Put a proxy that ends TLS in front of this.
    ports: ["127.0.0.1:3000:3000"]
    environment:
      <<: *shared
      PINSET_DATABASE_URL: postgres://pinset:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/pinset
      PINSET_APP_ID: ${PINSET_APP_ID:?set it in deploy/.env}
      PINSET_PUBLIC_URL: ${PINSET_PUBLIC_URL:-}
      PINSET_PRIVATE_KEY_FILE: /run/secrets/private-key
      PINSET_WEBHOOK_SECRET_FILE: /run/secrets/webhook-secret
    secrets: [private-key, webhook-secret]
    volumes: [server:/var/lib/pinset]
    networks: [default, database]
    depends_on:
      postgres:
        condition: service_healthy

  # Runs strangers' code, so it has neither the App's key nor the database. Start it with --profile builds.
  builder:
    <<: *pinset
    profiles: [builds]
    command: [worker]
    # Docker's default profiles forbid the namespaces and the /proc that bubblewrap makes.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    environment:
      <<: *shared
      PINSET_SERVER: http://server:3000
    volumes: [builder:/var/lib/pinset]
    depends_on: [server]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pinset
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pinset]
      interval: 5s
      retries: 12
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]

networks:
  database:

secrets:
  private-key:
    file: secrets/private-key.pem
  webhook-secret:
    file: secrets/webhook-secret

volumes:
  server:
  builder:
  postgres:
