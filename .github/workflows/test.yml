---
name: Test

"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * 1"

permissions:
  contents: read

jobs:
  pinned:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        target: [test-full, sanity, dist docs]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make ${{ matrix.target }}

  real:
    name: Argo CD ${{ matrix.argocd }}
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        # The oldest and the newest that are supported.
        argocd: ["2.14.21", "3.5.1"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Allow the user namespace that tools/isolate needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make demo REAL=1 ARGOCD=${{ matrix.argocd }}
      - run: make test REAL=1 ARGOCD=${{ matrix.argocd }}

  versions:
    name: Python ${{ matrix.python }}, ansible-core ${{ matrix.core }}, kubernetes ${{ matrix.kubernetes }}
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        include:
          - {python: "3.10", core: "2.16", kubernetes: "28.1"}
          - {python: "3.13", core: "2.22", kubernetes: newest}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make test-full ANSIBLE_CORE=${{ matrix.core }} KUBERNETES=${{ matrix.kubernetes }}
