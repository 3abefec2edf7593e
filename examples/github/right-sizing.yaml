# Keeps one pull request open with the requests that podless recommends. Copy it to .github/workflows/.
name: Right-size requests

on:
  schedule:
    - cron: "17 6 * * 2"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: podless-right-sizing

jobs:
  right-size:
    # The runner must be able to reach Prometheus.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/podless@main
        id: podless
        with:
          command: recommend --prometheus ${{ vars.PROMETHEUS_URL }} --write apps --mapping sizing.yaml -o markdown
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
          BODY: ${{ steps.podless.outputs.stdout-file }}
        shell: bash
        run: |
          branch=podless/right-sizing
          open=$(gh pr list --head "$branch" --state open --json number --jq '.[].number')
          if git diff --quiet; then
            if [[ -n "$open" ]]; then gh pr close "$open" --comment "The requests fit now." --delete-branch; fi
            exit 0
          fi
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --create "$branch"
          git commit --all --message "Right-size requests"
          git push --force origin "$branch"
          if [[ -n "$open" ]]; then
            gh pr edit "$open" --body-file "$BODY"
          else
            gh pr create --head "$branch" --title "Right-size requests" --body-file "$BODY"
          fi
