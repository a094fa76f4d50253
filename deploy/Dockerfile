# From the repository's root: docker build -f deploy/Dockerfile -t pinset .
# With --build-arg BINARY=released it compiles nothing, and takes dist/pinset from a release's archive.
ARG BINARY=compiled

FROM rust:1.95-bookworm AS compiled
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out

FROM scratch AS released
COPY dist/pinset /out/bin/pinset

# hadolint ignore=DL3006
FROM ${BINARY} AS binary

# A nightly on GitHub's runners merges with the newest git, and Debian's is years older.
FROM mambaorg/micromamba:2 AS git
# hadolint ignore=DL3002
USER root
RUN micromamba create --yes --prefix /opt/git --channel conda-forge git

FROM debian:bookworm-slim
# Debian replaces a package's version with each security fix, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates cmake g++ make python3 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/pinset --shell /usr/sbin/nologin pinset \
    && install -d -o pinset -g pinset -m 700 /var/lib/pinset \
    && ln -s /opt/git/bin/git /usr/local/bin/git
COPY --from=git /opt/git /opt/git
COPY --from=binary /out/bin/pinset /usr/local/bin/pinset
USER 10001:10001
ENV PINSET_DATA_DIR=/var/lib/pinset PINSET_LISTEN=0.0.0.0:3000
VOLUME /var/lib/pinset
EXPOSE 3000
# tini reaps what a stopped job leaves behind.
ENTRYPOINT ["tini", "--", "pinset"]
CMD ["serve"]
