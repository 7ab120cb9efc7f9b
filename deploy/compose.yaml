# An S3 server, an indexer that watches one repository, and the web page on http://localhost:7878/.
#   export SOURCE=https://git.example.org/shop.git S3_SECRET=$(openssl rand -hex 24) DENDRA_TOKEN=$(openssl rand -hex 24)
#   docker compose -f deploy/compose.yaml up --build
name: dendra

x-dendra: &dendra
  build: { context: .., dockerfile: deploy/Dockerfile }
  # The server exits until the indexer has published its first snapshot.
  restart: unless-stopped
  depends_on:
    make-bucket: { condition: service_completed_successfully }

x-bucket: &bucket
  DENDRA_INDEX: s3://dendra/index
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ACCESS_KEY_ID: dendra
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set S3_SECRET}

services:
  s3:
    image: &seaweedfs ${S3_IMAGE:-chrislusf/seaweedfs:4.18}
    command: [mini, -dir=/data, -admin.ui=false, -webdav=false]
    restart: unless-stopped
    environment:
      AWS_ACCESS_KEY_ID: dendra
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set S3_SECRET}
    volumes: ["bucket:/data"]
  make-bucket:
    image: *seaweedfs
    entrypoint: [sh, -c, "echo 's3.bucket.create -name dendra' | weed shell -master s3:9333"]
    restart: on-failure
    depends_on: [s3]
  indexer:
    <<: *dendra
    command: [watch, "${SOURCE:?set SOURCE}"]
    environment: *bucket
  server:
    <<: *dendra
    command: [serve, --listen, "0.0.0.0:7878"]
    environment:
      <<: *bucket
      DENDRA_TOKEN: ${DENDRA_TOKEN:?set DENDRA_TOKEN}
    ports: ["127.0.0.1:7878:7878"]

volumes:
  bucket:
