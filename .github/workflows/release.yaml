name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  # The repository's variable REGISTRY is the host of an OCI registry, and the path there in lower case.
  IMAGE: ${{ vars.REGISTRY }}/windlass
  CHARTS: ${{ vars.REGISTRY }}/charts

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  files:
    needs: ci
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, architecture: amd64}
          - {runner: ubuntu-24.04-arm, architecture: arm64}
    runs-on: ${{ matrix.runner }}
    # The image's own release of Debian, whose glibc is then the oldest that the program needs.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: azure/setup-helm@v4
        with:
          version: v3.19.4
      - name: Check that the tag and the registry are right
        env:
          REGISTRY: ${{ vars.REGISTRY }}
        run: |
          test -n "$REGISTRY"
          grep --fixed-strings --line-regexp "appVersion: ${GITHUB_REF_NAME#v}" chart/Chart.yaml
      - run: cargo xtask dist --image "$IMAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.architecture }}
          path: target/dist

  images:
    needs: files
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, architecture: amd64}
          - {runner: ubuntu-24.04-arm, architecture: arm64}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: ${{ matrix.architecture }}
          path: target/dist
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ vars.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - name: Build the image around the archive's program, try it, and push it
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
        run: |
          tag="$IMAGE:${GITHUB_REF_NAME#v}-$ARCHITECTURE"
          tar --extract --file target/dist/windlass-*.tar.gz --strip-components=1 --wildcards '*/windlass'
          docker build --build-arg PROGRAM=given --tag "$tag" .
          docker run --rm "$tag" --version
          docker push "$tag"

  publish:
    needs: images
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: built
      - uses: azure/setup-helm@v4
        with:
          version: v3.19.4
      - uses: sigstore/cosign-installer@v4.0.0
      - uses: anchore/sbom-action/download-syft@v0
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ vars.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - name: Publish and sign the image, the chart and the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          digest() { docker buildx imagetools inspect "$1" --format '{{json .Manifest}}' | jq --raw-output .digest; }
          mkdir release
          cp built/*/windlass-*.tar.gz "built/amd64/windlass-$version.tgz" built/amd64/install.yaml release

          # The lock files say what is in the program, and each image what is around it.
          syft scan dir:. --exclude ./built --exclude ./release --output spdx-json=release/source.spdx.json
          for architecture in amd64 arm64; do
            image="$IMAGE@$(digest "$IMAGE:$version-$architecture")"
            syft scan "registry:$image" --output "spdx-json=release/image-$architecture.spdx.json"
            cosign attest --yes --type spdxjson --predicate "release/image-$architecture.spdx.json" "$image"
          done
          docker buildx imagetools create --tag "$IMAGE:$version" "$IMAGE:$version-amd64" "$IMAGE:$version-arm64"
          cosign sign --yes --recursive "$IMAGE@$(digest "$IMAGE:$version")"

          helm push "release/windlass-$version.tgz" "oci://$CHARTS"
          cosign sign --yes "$CHARTS/windlass@$(digest "$CHARTS/windlass:$version")"

          (cd release && sha256sum -- * > ../SHA256SUMS) && mv SHA256SUMS release
          cosign sign-blob --yes --bundle release/SHA256SUMS.sigstore.json release/SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md release/*
