# From the repository's root:
#   docker build -f deploy/Dockerfile -t dendra .
#   docker run --rm -v dendra-index:/index -v dendra-models:/models dendra \
#     index https://git.example.org/shop.git --keep-models /models/default
# The index can be rebuilt, so only the models' volume needs a backup.

FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY bench bench
COPY examples examples
COPY pipelines pipelines
COPY src src
COPY tests/main.rs tests/
RUN cargo install --locked --path . --root /out && strip /out/bin/dendra

FROM debian:bookworm-slim
# Java is here for its class files, and is never run. Debian drops old package versions, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client openjdk-17-jre-headless \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home dendra \
    && install -d -o dendra -g dendra /index /models
COPY --from=build /out/bin/dendra /usr/local/bin/
USER 10001
ENV DENDRA_INDEX=/index
VOLUME ["/index", "/models"]
ENTRYPOINT ["dendra"]
CMD ["--help"]
