# A GitHub Actions workflow that posts what a pull request would do to the clusters. Save it in .github/workflows/.
#
# It needs `windlass` and `gh` on the runner, the variable WINDLASS_SERVER, and the secret WINDLASS_TOKEN of an account
# that may `get` the Applications. The comment shows manifests, so use it in a private repository.
name: plan
on:
  pull_request:
    branches: [main]
permissions:
  pull-requests: write
concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  plan:
    # Forks get no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
      - name: Plan and comment
        env:
          WINDLASS_SERVER: ${{ vars.WINDLASS_SERVER }}
          WINDLASS_TOKEN: ${{ secrets.WINDLASS_TOKEN }}
          GH_TOKEN: ${{ github.token }}
          REPO_URL: ${{ github.event.repository.clone_url }}
          # The merge commit, so that what the base branch has gained since is not shown as undone.
          REVISION: ${{ github.ref }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          # With --base, Applications that are pinned to a tag or follow another branch are left out.
          status=0
          windlass plan --repo "$REPO_URL" --revision "$REVISION" --base main,HEAD \
            --output markdown --max-bytes 65000 > plan.md || status=$?
          if [ -s plan.md ]; then
            gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file plan.md --edit-last --create-if-none
          fi
          # 0 is no changes, 1 is changes, and 2 is an error or a denial.
          [ "$status" -le 1 ]
