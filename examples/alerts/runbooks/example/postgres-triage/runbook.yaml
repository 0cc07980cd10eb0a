schema: 1
publisher: example
slug: postgres-triage
version: 1.0.0
title: Choose the runbook for a PostgreSQL alert
summary: >-
  A model reads the alert and starts one of the standard runbooks. It holds no credential, and that
  runbook's own gates ask a person before anything is changed.
tags: [postgresql, triage, agent]

outputs:
  finding: ${{ steps.triage.finding }}

steps:
  - id: triage
    title: Choose a runbook, and see it through
    risk: irreversible
    capabilities: [gateway:postgres.fix]
    requires_approval: true
    agent: >-
      An alert about a PostgreSQL server has fired. Choose the one runbook that answers it, and take its
      parameters from the alert. In the turn in which you call it, say in two sentences why you chose it
      over the others: the on-call engineer reads that at its gate. Each runbook looks before it acts, so
      if one finds nothing wrong you may try another. If none of them fits, finish as failed.
    capture:
      finding: {type: string, description: 'What was wrong, and what was done about it.'}
    timeout: 10m
    on_failure: unanswered

  - id: done
    end: success
    body: ${{ steps.triage.finding }}

  - id: unanswered
    end: escalated
    body: No runbook has answered this alert. A person has to look.
