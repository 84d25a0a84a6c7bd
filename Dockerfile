# syntax=docker/dockerfile:1

FROM node:22-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
# The build of windlass builds the web UI.
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/source/target,sharing=locked \
    cargo build --release --locked --package windlass && cp target/release/windlass /usr/local/bin/

FROM buildpack-deps:bookworm-curl AS tools
ARG TARGETARCH
ARG HELM_VERSION=3.19.4
ARG KUSTOMIZE_VERSION=5.8.1
WORKDIR /tools
# A version or an architecture that is not listed here fails the build.
COPY <<SUMS sums
759c656fbd9c11e6a47784ecbeac6ad1eb16a9e76d202e51163ab78504848862  helm-v3.19.4-linux-amd64.tar.gz
9e1064f5de43745bdedbff2722a1674d0397bc4b4d8d8196d52a2b730909fe62  helm-v3.19.4-linux-arm64.tar.gz
029a7f0f4e1932c52a0476cf02a0fd855c0bb85694b82c338fc648dcb53a819d  kustomize_v5.8.1_linux_amd64.tar.gz
0953ea3e476f66d6ddfcd911d750f5167b9365aa9491b2326398e289fef2c142  kustomize_v5.8.1_linux_arm64.tar.gz
SUMS
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN helm="helm-v${HELM_VERSION}-linux-${TARGETARCH}.tar.gz" \
    && kustomize="kustomize_v${KUSTOMIZE_VERSION}_linux_${TARGETARCH}.tar.gz" \
    && curl --fail --silent --show-error --location --remote-name-all \
        "https://get.helm.sh/${helm}" \
        "https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv${KUSTOMIZE_VERSION}/${kustomize}" \
    && grep --fixed-strings "  ${helm}" sums | sha256sum --check --strict \
    && grep --fixed-strings "  ${kustomize}" sums | sha256sum --check --strict \
    && tar --extract --no-same-owner --file "${helm}" --strip-components=1 "linux-${TARGETARCH}/helm" \
    && tar --extract --no-same-owner --file "${kustomize}" kustomize

FROM debian:bookworm-slim
# ssh refuses to run as a user that /etc/passwd lacks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git git-lfs openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 windlass \
    && useradd --uid 65532 --gid 65532 --no-loginit --create-home --shell /bin/sh windlass \
    && install --directory --owner 65532 --group 65532 /var/cache/windlass
COPY --from=tools /tools/helm /tools/kustomize /usr/local/bin/
COPY --from=build /usr/local/bin/windlass /usr/local/bin/
COPY LICENSE /usr/share/doc/windlass/
ENV WINDLASS_DATA_DIR=/var/cache/windlass
USER 65532:65532
EXPOSE 8080 8082
# When git is killed, its own children are left to process 1, which must reap them.
ENTRYPOINT ["tini", "--", "windlass"]
CMD ["run"]
