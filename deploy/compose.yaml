# Put MYSQL_PASSWORD (letters and digits) and any DOORBUSTER_ settings in deploy/.env, then:
#   docker compose -f deploy/compose.yaml up --build
name: doorbuster

services:
  shop:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      DATABASE_URL: mysql://shop:${MYSQL_PASSWORD:?set it in deploy/.env}@mysql:3306/shop
      REDIS_URL: redis://redis:6379
    # For a proxy on this machine, which adds TLS.
    ports: ["127.0.0.1:3000:3000"]
    ulimits:
      nofile: 524288
    stop_grace_period: 15s
    restart: unless-stopped
    depends_on:
      mysql:
        condition: service_healthy
      redis:
        condition: service_started

  mysql:
    image: mysql:8.4
    command: ["--innodb-buffer-pool-size=1G"]
    environment:
      MYSQL_DATABASE: shop
      MYSQL_USER: shop
      MYSQL_PASSWORD: ${MYSQL_PASSWORD}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes: ["mysql:/var/lib/mysql"]
    healthcheck:
      # Over TCP, which stays closed while the image sets the database up.
      test: ["CMD", "mysqladmin", "ping", "--host=127.0.0.1", "--silent"]
      interval: 3s
      retries: 60
    restart: unless-stopped

  redis:
    image: valkey/valkey:8
    # Its data is rebuilt from MySQL, so persistence is off.
    command: ["valkey-server", "--save", ""]
    restart: unless-stopped

volumes:
  mysql:
