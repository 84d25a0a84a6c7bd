# syntax=docker/dockerfile:1

# `cargo xtask image` builds the last stage with other values for these, and with no registry.
ARG BASE_IMAGE=debian:bookworm-slim
ARG NODE_IMAGE=node:22-bookworm-slim
ARG RUST_IMAGE=rust:1.95-bookworm
# `built` compiles the program. `given` takes the file `windlass` of the build context.
ARG PROGRAM=built

FROM ${NODE_IMAGE} AS node

FROM ${RUST_IMAGE} AS built
# The build of windlass builds the web UI.
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/source/target,sharing=locked \
    cargo build --release --locked --package windlass && cp target/release/windlass /

FROM ${BASE_IMAGE} AS given
COPY windlass /

FROM ${PROGRAM} AS program

FROM ${BASE_IMAGE} AS tools
ARG TARGETARCH
ARG HELM_ARCHIVE=https://get.helm.sh/helm-v3.19.4-linux-${TARGETARCH}.tar.gz
ARG KUSTOMIZE_ARCHIVE=https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv5.8.1/kustomize_v5.8.1_linux_${TARGETARCH}.tar.gz
ARG SOPS_ARCHIVE=https://github.com/getsops/sops/releases/download/v3.13.1/sops-v3.13.1.linux.${TARGETARCH}
# An archive must have one of its SHA-256 sums. These are for amd64 and for arm64.
ARG HELM_SUMS=759c656fbd9c11e6a47784ecbeac6ad1eb16a9e76d202e51163ab78504848862,9e1064f5de43745bdedbff2722a1674d0397bc4b4d8d8196d52a2b730909fe62
ARG KUSTOMIZE_SUMS=029a7f0f4e1932c52a0476cf02a0fd855c0bb85694b82c338fc648dcb53a819d,0953ea3e476f66d6ddfcd911d750f5167b9365aa9491b2326398e289fef2c142
ARG SOPS_SUMS=620a9d7e3352ababeca6908cea24a6e8b14ce89a448ddbd3f94f1ef3398f470a,19576fb1734dbf8fb77eda0cf0f3a2218f99bf4d33b814318e5e10d6babb9820
WORKDIR /tools
ADD ${HELM_ARCHIVE} helm.tar.gz
ADD ${KUSTOMIZE_ARCHIVE} kustomize.tar.gz
# It is the program itself.
ADD ${SOPS_ARCHIVE} sops
RUN check() { sum=$(sha256sum "$1") && case ",$2," in *",${sum%% *},"*) ;; *) echo "unexpected sum: $sum" >&2; return 1 ;; esac; } \
    && check helm.tar.gz "${HELM_SUMS}" \
    && check kustomize.tar.gz "${KUSTOMIZE_SUMS}" \
    && check sops "${SOPS_SUMS}" \
    && chmod 755 sops \
    && tar --extract --no-same-owner --file helm.tar.gz --strip-components=1 --wildcards '*/helm' \
    && tar --extract --no-same-owner --file kustomize.tar.gz kustomize

FROM ${BASE_IMAGE}
# ssh refuses to run as a user that the system does not know. libnss-unknown makes one up for any ID, such as OpenShift's.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git git-lfs openssh-client tini \
    && groupadd --gid 65532 windlass \
    && useradd --uid 65532 --gid 65532 --no-log-init --create-home --shell /bin/sh windlass \
    && apt-get install --yes --no-install-recommends libnss-unknown \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && ln --symbolic windlass /usr/local/bin/argocd-cmp-server \
    && install --directory --owner 65532 --group 0 --mode 770 /var/cache/windlass
COPY --from=tools /tools/helm /tools/kustomize /tools/sops /usr/local/bin/
COPY --from=program /windlass /usr/local/bin/
COPY LICENSE /usr/share/doc/windlass/
ENV PATH=/usr/local/bin:/usr/bin:/bin WINDLASS_DATA_DIR=/var/cache/windlass
USER 65532:65532
EXPOSE 8080 8082
# When git is killed, its own children are left to process 1, which must reap them.
ENTRYPOINT ["tini", "--", "windlass"]
CMD ["run"]
