name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the binaries, tarballs, .debs and wheels
        run: |
          folder=$(board/package/release "$GITHUB_REF_NAME")
          echo "RELEASE_FOLDER=$folder" >>"$GITHUB_ENV"
      - name: Publish them
        env:
          GH_TOKEN: ${{ github.token }}
        run: >-
          gh release create "$GITHUB_REF_NAME" "$RELEASE_FOLDER"/*
          --verify-tag --notes-file CHANGELOG.md
