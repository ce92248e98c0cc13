FROM rust:1.95-slim-trixie AS build
WORKDIR /build

# The libraries are built around an empty program, in a layer that lasts until the manifest changes.
COPY Cargo.toml Cargo.lock ./
RUN sed -i '/^\[\[bench\]\]/,/^$/d' Cargo.toml \
    && mkdir src && echo 'fn main() {}' > src/main.rs \
    && cargo build --release --locked

COPY migrations migrations
COPY src src
# Cargo goes by file times, and the real main.rs may be older than the empty one.
RUN touch src/main.rs && cargo build --release --locked

FROM debian:trixie-slim
# The certificates are for TLS to PostgreSQL, and for downloading a model.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --no-create-home --shell /usr/sbin/nologin lookalike \
    && install --directory --owner lookalike --group lookalike --mode 700 /data
COPY --from=build /build/target/release/lookalike /usr/local/bin/

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV LOOKALIKE_LISTEN=[::]:7373 LOOKALIKE_DATA_DIR=/data
VOLUME /data
EXPOSE 7373
# The start period leaves a new replica time to load a large collection.
HEALTHCHECK --interval=5s --timeout=6s --start-period=15m CMD ["lookalike", "healthcheck"]
ENTRYPOINT ["lookalike"]
CMD ["serve"]
