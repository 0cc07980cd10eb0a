schema: 1
publisher: example
slug: dependency-bump
version: 1.0.0
title: Update npm dependencies, and propose the change
summary: >-
  A model updates the dependencies in a checkout, with no right to push. The repository's own tests must
  pass on a clean install. A person approves the exact diff that is pushed, and a pull request follows.
tags: [npm, dependencies, git, github]

params:
  owner: {type: string, pattern: '^[\w.-]+$', description: The repository's owner on GitHub.}
  repo: {type: string, pattern: '^[\w.-]+$', description: Its name there.}
  base: {type: string, pattern: '^\w[\w./-]*$', description: The branch that the workspace is a checkout of.}

steps:
  - id: bump
    title: Update the dependencies
    risk: read-only
    capabilities: [gateway:packages.read]
    agent: >-
      In /work/repo, run `npm ci` and `npm outdated`. Update what is outdated with `npm install`, leaving out
      any new major version whose changes you cannot follow through. Change other files only as the updates
      require, and never weaken a test. If nothing is outdated, change nothing.
    capture:
      summary: {type: string, description: 'What was updated, from which version to which, and what was left.'}
    timeout: 20m
    on_failure: not_updated

  - id: changed
    title: Something has changed
    risk: read-only
    capabilities: [cli:git]
    cwd: ${{ run.dir }}/repo
    shell: |
      git diff --name-only origin/HEAD
      git ls-files --others --exclude-per-directory=.gitignore
    expect: {matches: '.'}
    on_unmet: up_to_date
    on_failure: not_updated

  - id: test
    title: The tests pass on a clean install
    risk: reversible
    idempotent: true
    capabilities: [cli:git, cli:npm, gateway:packages.read]
    cwd: ${{ run.dir }}/repo
    # On a copy of just what would be proposed, so that no ignored file can make them pass.
    shell: |
      git add --all
      git checkout-index --all --prefix=/tmp/clean/
      cd /tmp/clean
      npm ci
      npm test
    timeout: 15m
    on_failure: mend

  - id: propose
    title: Push the change to a new branch
    risk: reversible
    # The same changes give the same commit, so a second push finds the first.
    idempotent: true
    capabilities: [gateway:shop.propose]
    requires_approval: true
    approval_timeout: 20h
    tool:
      name: shop__propose
      args:
        branch: dependencies-${{ run.id }}
        message: "Update dependencies\n\n${{ steps.bump.summary }}"
    capture:
      branch: {type: string, select: /branch}
    on_failure: not_pushed

  - id: open
    title: Open a pull request
    risk: reversible
    capabilities: [gateway:github.pulls]
    tool:
      name: github__create_pull
      args:
        owner: ${{ params.owner }}
        repo: ${{ params.repo }}
        base: ${{ params.base }}
        head: ${{ steps.propose.branch }}
        title: Update dependencies
        body: ${{ steps.bump.summary }}
    capture:
      url: {type: string, select: /html_url}
    on_failure: not_opened

  - id: done
    end: success
    body: The pull request is ${{ steps.open.url }}

  - id: mend
    title: Mend what the update broke
    risk: read-only
    capabilities: [gateway:packages.read]
    agent: >-
      Dependencies were updated in /work/repo, and now `npm ci && npm test` fails there. Run it, and mend the
      code or take back the update at fault. Never weaken a test.
    timeout: 20m
    max_visits: 2
    next: changed
    on_failure: not_updated

  - id: up_to_date
    end: success
    body: Nothing was updated, so nothing was pushed.

  - id: not_updated
    end: failed
    body: There is no update that passes the tests, and nothing was pushed.

  - id: not_pushed
    end: failed
    body: The remote did not take the branch.

  - id: not_opened
    end: failed
    body: The branch ${{ steps.propose.branch }} is pushed, and has no pull request. Open one by hand.
