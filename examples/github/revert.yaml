# Copy this to .github/workflows/ on the default branch. When podless finds a release bad, it opens a pull request that
# reverts the commit. In the repository's settings, allow GitHub Actions to create pull requests.
name: Revert a failed release

on:
  repository_dispatch:
    types: [podless-failed]

permissions:
  contents: write
  pull-requests: write

concurrency: podless-revert-${{ github.event.client_payload.commit }}

jobs:
  revert:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Open the pull request
        # The payload reaches the script only as variables, so nothing in it can become a command.
        env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ github.event.client_payload.commit }}
          TITLE: ${{ github.event.client_payload.title }}
          REASON: ${{ github.event.client_payload.reason }}
          RUN: ${{ github.event.client_payload.runId }}
        shell: bash
        run: |
          [[ "$COMMIT" =~ ^[0-9a-f]{40}$ ]] || { echo "The payload has no commit."; exit 1; }
          branch="podless/revert-${COMMIT:0:12}"
          if ! git merge-base --is-ancestor "$COMMIT" HEAD; then
            echo "$COMMIT is not on the default branch, so there is nothing to revert."
            exit 0
          fi
          # A dispatch may come twice, or from several clusters. A pull request that someone closed stays closed.
          earlier=$(gh pr list --head "$branch" --state all --json number --jq '.[].number')
          if [[ -n "$earlier" ]]; then
            echo "There is already a pull request from $branch."
            exit 0
          fi
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --create "$branch"
          git revert --no-edit --mainline 1 "$COMMIT"
          git push --force origin "$branch"
          {
            printf 'This reverts %s, which podless found bad.\n\n' "$COMMIT"
            # Indented lines are code, so they mention nobody and link nothing.
            printf '%s\n' "$TITLE" "$REASON" "podless get $RUN" | sed 's/^/    /'
          } | gh pr create --head "$branch" --title "Revert ${COMMIT:0:7}, which failed its checks" --body-file -
