# Two replicas on PostgreSQL behind one port. docs/operations.md says what goes in .env.
name: crossgate

x-replica: &replica
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    CROSSGATE_DATABASE_URL: postgresql://crossgate@database/crossgate
    CROSSGATE_PRIVATE_KEY_FILE: /run/secrets/private-key
    CROSSGATE_HOST: 0.0.0.0
    CROSSGATE_PORT: "8080"
    # Apart from the URL, where some characters would have to be escaped.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  secrets: [private-key]
  depends_on:
    database: {condition: service_healthy}

services:
  one: *replica
  two: *replica

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: crossgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it sets itself up, the image runs a server that listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crossgate]
      interval: 2s
      retries: 30

  balancer:
    image: caddy:2
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    configs: [{source: balancer, target: /etc/caddy/Caddyfile}]
    depends_on: [one, two]

configs:
  balancer:
    content: |
      {
        admin off
      }
      :8080 {
        # Each replica has its own figures: scrape one:8080 and two:8080.
        respond /metrics 404
        reverse_proxy one:8080 two:8080 {
          health_uri /readyz
          health_interval 2s
          health_timeout 4s
          lb_try_duration 5s
        }
      }

secrets:
  private-key: {file: private-key.pem}

volumes:
  database:
