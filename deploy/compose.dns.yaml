# Add to compose.yaml, for a host that the internet can't reach. Its certificate comes by a DNS challenge.
services:
  caddy:
    image: roadie-caddy
    build:
      context: caddy
      args:
        DNS_PROVIDER: ${DNS_PROVIDER:?set it in .env}
    environment:
      CADDY_CHALLENGE: dns
      DNS_PROVIDER: ${DNS_PROVIDER:?set it in .env}
      DNS_API_TOKEN: ${DNS_API_TOKEN:?set it in .env}
