# Two serving replicas and two workers, with PostgreSQL and S3 storage.
# docs/operations/cluster.md says how to write the secrets.
# Other containers reach the replicas as serve:50051, and the host on two ports.
name: fitd-cluster

x-fitd: &fitd
  build: ..
  image: fitd
  restart: unless-stopped
  environment:
    FITD_CATALOG: postgresql://fitd@postgres/fitd
    PGPASSWORD: ${POSTGRES_PASSWORD:?}
    FITD_BLOBS: s3://fitd
    AWS_ENDPOINT_URL: http://storage:8333
    AWS_ACCESS_KEY_ID: fitd
    AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD:?}
    FITD_TOKENS_FILE: /run/secrets/tokens
    FITD_MAX_CONNECTION_SECONDS: "60"
  secrets:
    - tokens
  depends_on:
    postgres: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}
  read_only: true
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true
  stop_grace_period: 15s
  deploy:
    replicas: 2

services:
  serve:
    <<: *fitd
    command: [--role, serve]
    ports:
      - "127.0.0.1:50051-50052:50051"
      - "127.0.0.1:8051-8052:8051"

  work:
    <<: *fitd
    command: [--role, work, --concurrent-jobs, "1"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: fitd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - catalog:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fitd]
      interval: 2s
      retries: 30

  storage:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -dir=/data, -ip=127.0.0.1, -s3.ip.bind=0.0.0.0, -volume.max=0]
    environment:
      AWS_ACCESS_KEY_ID: fitd
      AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD:?}
    volumes:
      - blobs:/data

  # Creates the bucket, unless it exists.
  bucket:
    image: curlimages/curl:8.11.1
    depends_on:
      - storage
    environment:
      PASSWORD: ${STORAGE_PASSWORD:?}
    entrypoint: [sh, -c]
    command:
      - |
        s3() { curl -fsS --aws-sigv4 aws:amz:us-east-1:s3 --user "fitd:$$PASSWORD" "$$@" http://storage:8333/fitd; }
        until s3 --head || s3 -X PUT; do sleep 1; done

secrets:
  tokens:
    file: secrets/tokens

volumes:
  catalog:
  blobs:
