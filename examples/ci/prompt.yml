# Fails a pull request that makes orders.txt play worse, or that breaks one of its cases.
# Copy it to .github/workflows/, and add the secret ANTHROPIC_API_KEY to the repository.
# It installs requirements.txt, which must name Cogpit: its wheel, or a git+https address.
name: Prompt

on:
  pull_request:
    paths: [orders.txt, cases.toml]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install -r requirements.txt

      - name: Check the cases
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: cogpit cases cases.toml prompt:@orders.txt --max-spend 1 --markdown | tee -a "$GITHUB_STEP_SUMMARY"

      # A checkout has no history, so the base branch's file takes the place of `previous`.
      - name: Compare with the base branch
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git show "$BASE:orders.txt" > base.txt
          cogpit compare bullwhip prompt:@orders.txt prompt:@base.txt \
            --fail-if worse --max-spend 5 --markdown | tee -a "$GITHUB_STEP_SUMMARY"
