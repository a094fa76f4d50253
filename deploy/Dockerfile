# From the repository's root: docker build -f deploy/Dockerfile -t pinset .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out

FROM debian:bookworm-slim
# Debian replaces a package's version with each security fix, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git python3 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/pinset --shell /usr/sbin/nologin pinset \
    && install -d -o pinset -g pinset -m 700 /var/lib/pinset
COPY --from=build /out/bin/pinset /usr/local/bin/pinset
USER 10001:10001
ENV PINSET_DATA_DIR=/var/lib/pinset PINSET_LISTEN=0.0.0.0:3000
VOLUME /var/lib/pinset
EXPOSE 3000
# tini reaps what a stopped job leaves behind.
ENTRYPOINT ["tini", "--", "pinset"]
CMD ["serve"]
