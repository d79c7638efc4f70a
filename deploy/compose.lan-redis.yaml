# Add to compose.yaml, so that workers on other machines can reach Redis.
services:
  redis:
    ports: ["${REDIS_LAN_ADDRESS:?set it in .env}:6379:6379"]
