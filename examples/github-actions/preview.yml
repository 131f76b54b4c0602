---
# Copy this to .github/workflows/ in the repository that holds fleet.yml. It needs a runner that reaches the hub, and
# two secrets: HUB_KUBECONFIG, and ARGOCD_AUTH_TOKEN. See docs/guides/preview-a-pull-request.md.
name: Preview

"on":
  pull_request:
    paths: [fleet.yml]

permissions:
  contents: read
  pull-requests: write

concurrency: preview-${{ github.event.number }}

jobs:
  preview:
    # A pull request's variables can run code, so a fork's must not meet the secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the collection that requirements.yml names
        run: |
          pip install ansible-core kubernetes cryptography
          ansible-galaxy collection install -r requirements.yml
      - name: Preview
        env:
          HUB_KUBECONFIG: ${{ secrets.HUB_KUBECONFIG }}
          ARGOCD_AUTH_TOKEN: ${{ secrets.ARGOCD_AUTH_TOKEN }}
        run: |
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          (umask 077 && printenv HUB_KUBECONFIG >"$KUBECONFIG")
          ansible-playbook gitops.argocd.preview -e @fleet.yml -e '{argocd_preview: {report: preview.md}}'
      - name: Comment, also if a revision does not render
        if: always() && hashFiles('preview.md') != ''
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file preview.md --edit-last --create-if-none
