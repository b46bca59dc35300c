# SPDX-License-Identifier: MIT
# For a repository that holds a kernel module in module/ and an experiment in gate.toml.
# Copy it to .github/workflows/, and set PINFOLD_PACKAGE below to pinfold's git URL and a commit.
name: pinfold
on:
  pull_request:
  # A pull request can read the main branch's cache, but not another pull request's.
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    env:
      # It is written here since a fork's pull request cannot read the repository's variables.
      PINFOLD_PACKAGE: git+https://example.org/pinfold.git@COMMIT
      PINFOLD_CACHE: /var/cache/pinfold
    steps:
      - name: Install
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git python3-venv zstd
          python3 -m venv /opt/pinfold
          /opt/pinfold/bin/pip install "$PINFOLD_PACKAGE"
          packages=$(/opt/pinfold/bin/pinfold doctor --packages)
          echo "$packages" | xargs apt-get install -y --no-install-recommends
          echo /opt/pinfold/bin >>"$GITHUB_PATH"

      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          path: old
          ref: ${{ github.event.pull_request.base.sha }}

      # It holds QEMU, the kernel's build tree and the finished points.
      - uses: actions/cache@v4
        with:
          path: /var/cache/pinfold
          key: pinfold-${{ env.PINFOLD_PACKAGE }}-${{ github.event.pull_request.base.sha || github.sha }}
          restore-keys: pinfold-${{ env.PINFOLD_PACKAGE }}-

      - name: Test
        run: pinfold test --module new/module --junit conformance.xml --logs conformance-logs

      - name: Gate
        run: |
          # A point that fails has a row too, and compare reports it.
          for side in old new; do
            pinfold sweep new/gate.toml --module "$side/module" -o "$side-results" || test $? = 1
          done
          pinfold report new-results
          pinfold compare old-results new-results --fail-if 'cycles>+5%' --markdown "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: pinfold
          path: |
            conformance*
            *-results
