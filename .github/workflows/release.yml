name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  PAGES: ${{ github.server_url }}/${{ github.repository }}/blob/${{ github.ref_name }}

jobs:
  linux:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, processor: x86_64 }
          - { runner: ubuntu-24.04-arm, processor: aarch64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: python3 release/link_pages.py "$PAGES"
      - run: release/build.sh dist ${{ matrix.processor }}
      - uses: actions/upload-artifact@v4
        with: { name: "linux-${{ matrix.processor }}", path: dist }

  others:
    strategy:
      matrix:
        include:
          - { runner: macos-15, platform: macos-aarch64, suffix: "" }
          - { runner: windows-2022, platform: windows-x86_64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run: { shell: bash }
    env:
      CARGO_PROFILE_RELEASE_STRIP: "true"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: rustup update stable
      - run: python3 release/link_pages.py "$PAGES"
      - run: |
          pip install --constraint release/requirements.txt maturin
          maturin build --locked --release --out dist
          pip install --no-index dist/*.whl
          release/main_job.sh parquet-rebase
      - run: |
          cargo build --locked --release --features cli,stores,delta,datafusion --bin parquet-rebase
          release/main_job.sh target/release/parquet-rebase
          version=$(cargo pkgid --package parquet-rebase | sed 's/.*[@#]//')
          tar -czf "dist/parquet-rebase-$version-${{ matrix.platform }}.tar.gz" LICENSE -C target/release "parquet-rebase${{ matrix.suffix }}"
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.platform }}", path: dist }

  sources:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: rustup update stable
      - run: python3 release/link_pages.py "$PAGES"
      - name: Check that the tag names the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid --package parquet-rebase | sed 's/.*[@#]//')"
      - run: |
          pip install --constraint release/requirements.txt maturin
          maturin sdist --out dist
      - uses: actions/upload-artifact@v4
        with: { name: sources, path: dist }

  # Each place has a job of its own, so that one that fails can be run again.
  crates:
    if: github.ref_type == 'tag'
    needs: [linux, others, sources]
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: python3 release/link_pages.py "$PAGES"
      - run: cargo publish --locked --allow-dirty --package parquet-rebase-core --package parquet-rebase --package parquet-rebase-drop-in
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}

  pypi:
    if: github.ref_type == 'tag'
    needs: [linux, others, sources]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - name: Leave out the standalone commands
        run: rm dist/parquet-rebase-*
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { skip-existing: true }

  github:
    if: github.ref_type == 'tag'
    needs: [linux, others, sources]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." dist/*
        env:
          GH_TOKEN: ${{ github.token }}
