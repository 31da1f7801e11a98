# Build it from the repository's root: docker build -t talaria -f packaging/Dockerfile .

# npm installs Talaria with its own build of Deno. Node is not needed after that.
FROM node:22-bookworm-slim AS package
WORKDIR /source
COPY . .
RUN npm install --global --prefix /opt/talaria "./$(npm pack --loglevel=warn)"

FROM debian:bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends \
    ca-certificates curl git procps python3 python3-pip python3-venv tini \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 10001 --user-group --create-home --shell /bin/bash talaria \
  && install --directory --owner talaria --group talaria --mode 700 /data /workspace
COPY --from=package /opt/talaria /opt/talaria

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV HOME=/home/talaria TALARIA_HOME=/data PATH=/opt/talaria/bin:$PATH
WORKDIR /workspace

# The first run builds the Python snapshot. Only the cache is kept, so that each container starts with an empty store.
ARG EXTRAS=all
RUN talaria install-extras server $EXTRAS \
  && echo 'print("ready")' | talaria run - \
  && find /data -mindepth 1 -maxdepth 1 ! -name cache -exec rm -rf {} +

VOLUME ["/data", "/workspace"]
EXPOSE 8642
HEALTHCHECK --start-period=30s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8642/healthz"]

# tini collects the processes that commands leave behind. It signals only Talaria, which lets runs finish.
ENTRYPOINT ["tini", "--", "talaria"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8642"]
