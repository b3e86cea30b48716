# picklock, Toxiproxy and the servers. From the repository's root:
#
#   docker build -f docker/Dockerfile -t picklock .

# BASE is a Debian or an Ubuntu, no older than the system in RUST.
ARG BASE=docker.io/library/debian:12-slim
ARG RUST=docker.io/library/rust:1-bookworm
ARG GO=docker.io/library/golang:1-bookworm

FROM ${GO} AS toxiproxy
RUN CGO_ENABLED=0 GOBIN=/out go install github.com/Shopify/toxiproxy/v2/cmd/server@v2.11.0

FROM ${BASE} AS servers
ARG SERVICES="zookeeper redis mysql postgres etcd"
COPY scripts/setup /usr/local/bin/picklock-setup
ENV PATH=/usr/local/share/picklock/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
RUN apt-get update -qq \
    && apt-get install -qq -y --no-install-recommends libssl3 \
    && XDG_DATA_HOME=/usr/local/share picklock-setup ${SERVICES} \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home picklock \
    && install -d -o picklock -g picklock /work /work/picklock-runs

FROM ${RUST} AS build
ARG PROFILE=release
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/source/target \
    cargo install --locked --path . --profile "${PROFILE}" --root /out

FROM servers
COPY --from=toxiproxy /out/server /usr/local/bin/toxiproxy-server
COPY --from=build /out/bin/picklock /usr/local/bin/picklock
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /work
ENTRYPOINT ["picklock"]
CMD ["--help"]
