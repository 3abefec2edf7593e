# A tag such as v0.2.0 becomes a GitHub release with the package attached. The tag must be package.json's version.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions:
  contents: read
jobs:
  checks:
    uses: ./.github/workflows/ci.yaml
  package:
    needs: checks
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - name: Check the tag
        run: |
          version=$(npm pkg get version | tr -d '"')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "The tag is $GITHUB_REF_NAME, but package.json says $version."
            exit 1
          fi
      - run: npm ci --ignore-scripts
      - run: npm run test:release
      - name: Build the package
        run: |
          mkdir release
          npm pack --pack-destination release
          cd release && sha256sum -- *.tgz > SHA256SUMS
      - uses: actions/upload-artifact@v4
        with: { name: release, path: release }
  # No dependency's code runs in the one job that may write.
  publish:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { name: release, path: release }
      - run: gh release create "$GITHUB_REF_NAME" release/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
