# PostgreSQL, two replicas on one workspace, and nginx. docs/deployment.md has the commands.
name: shelfwise

x-replica: &replica
  build: ..
  restart: unless-stopped
  init: true
  stop_grace_period: 40s
  environment:
    SHELFWISE_DATABASE_URL: postgresql://shelfwise@database/shelfwise
    # Apart from the URL, so that no character of it needs escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
  volumes:
    - data:/data
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: shelfwise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shelfwise]
      interval: 2s
      retries: 30

  replica-1: *replica
  replica-2: *replica

  nginx:
    image: nginx:stable
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
    depends_on:
      replica-1:
        condition: service_healthy
      replica-2:
        condition: service_healthy

volumes:
  data:
  database:
