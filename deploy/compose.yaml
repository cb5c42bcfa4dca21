# One server with its data in a volume.
# docs/operations/deployment.md says how to write the tokens file.
services:
  fitd:
    build: ..
    image: fitd
    restart: unless-stopped
    ports:
      - "127.0.0.1:50051:50051"
      - "127.0.0.1:8051:8051"
    environment:
      FITD_TOKENS_FILE: /run/secrets/tokens
    secrets:
      - tokens
    volumes:
      - data:/data
    read_only: true
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    # Longer than --drain-seconds.
    stop_grace_period: 15s

secrets:
  tokens:
    file: secrets/tokens

volumes:
  data:
