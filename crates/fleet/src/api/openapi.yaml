openapi: 3.1.0
info:
  title: runbooks
  version: '1'
  description: >-
    Runs, gates, runbooks, triggers and Runners of `runbooks serve`. Fields are only ever added. Reading needs any role;
    each other operation names the role that it needs.
servers: [{url: /api/v1}]
security: [{token: []}]

paths:
  /me:
    get:
      operationId: me
      summary: Whose token this is.
      responses:
        '200':
          description: The person.
          content: {application/json: {schema: {$ref: '#/components/schemas/Person'}}}
        default: &fault {$ref: '#/components/responses/Fault'}

  /openapi.json:
    get:
      operationId: openapi
      summary: This document.
      responses:
        '200':
          description: OpenAPI 3.1.
          content: {application/json: {schema: {type: object}}}
        default: *fault

  /events:
    get:
      operationId: followRuns
      summary: Server-sent events for every run, from any node.
      description: >-
        Each `run` event holds a Status. Changes close together may be told as one, and those of the
        five seconds before the stream starts or resumes are told again; a Status's `entries` only grows.
      parameters: [&last-event {$ref: '#/components/parameters/LastEventId'}]
      responses:
        '200': &stream
          description: It ends if the token is revoked or expires, or the node stops.
          content: {text/event-stream: {schema: {type: string}}}
        default: *fault

  /gates:
    get:
      operationId: listGates
      summary: What awaits a person, newest run first.
      parameters: &run-filters
        - {name: state, in: query, schema: {$ref: '#/components/schemas/State'}}
        - &by-runner {name: runner, in: query, schema: {type: string}}
        - {name: open, in: query, description: Only runs that have not ended., schema: {type: boolean}}
        - {name: parent, in: query, description: Only the children of this run., schema: {type: string}}
        - {name: children, in: query, description: Child runs too., schema: {type: boolean}}
        - {name: runbook, in: query, description: 'Its `publisher/slug`, with or without a version.', schema: {type: string}}
        - {name: outcome, in: query, description: Only runs that have ended so., schema: {$ref: '#/components/schemas/Outcome'}}
        - {name: operator, in: query, description: Who started it., schema: {type: string}}
        - {name: since, in: query, description: Started at or after this., schema: {type: string, format: date-time}}
        - {name: until, in: query, description: Started before this., schema: {type: string, format: date-time}}
        - {name: caller, in: query, description: Only those that this run's agent started., schema: {type: string}}
        - &limit {$ref: '#/components/parameters/Limit'}
        - &after {$ref: '#/components/parameters/After'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [gates, next]
                properties:
                  gates: {type: array, items: {$ref: '#/components/schemas/Waiting'}}
                  next: &cursor {type: [string, 'null'], description: 'The `after` of the next page.'}
        default: *fault

  /runs:
    get:
      operationId: listRuns
      summary: Runs, newest first.
      parameters: *run-filters
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [runs, next]
                properties:
                  runs: {type: array, items: {$ref: '#/components/schemas/Status'}}
                  next: *cursor
        default: *fault
    post:
      operationId: startRunbook
      summary: Start a run of a runbook that the policy offers. Needs `operate`, and a place in its `start`.
      parameters: &key
        - name: Idempotency-Key
          in: header
          description: Your later requests for this runbook or Runner with the same key start nothing, whatever their body.
          schema: {type: string, minLength: 1, maxLength: 256}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [ref]
              properties:
                ref: {type: string, description: publisher/slug@version}
                params: &params {type: object, additionalProperties: {type: [string, number, boolean, array]}}
                expect_hash: {type: [string, 'null'], description: Refuse a record with any other hash.}
      responses: &starting
        '201':
          description: The run is durable, and queued.
          content: &started
            application/json:
              schema:
                type: object
                required: [run, duplicate]
                properties: {run: {type: string}, duplicate: {type: boolean}}
        '200': {description: The key had started this run., content: *started}
        default: *fault

  /runbooks:
    get:
      operationId: listRunbooks
      summary: The newest offered version of each runbook, best match first.
      parameters: [{name: q, in: query, description: What `runbooks search` takes., schema: {type: string}}]
      responses:
        '200':
          description: Each as it is in a catalog's search index.
          content:
            application/json:
              schema:
                type: object
                required: [runbooks, near]
                properties: {runbooks: {type: array, items: {type: object}}, near: {type: boolean, description: None of them fits well.}}
        default: *fault

  /runs/{run}:
    parameters: &run [{$ref: '#/components/parameters/Run'}]
    get:
      operationId: getRun
      summary: What a run did, and what it waits for.
      responses: &report
        '200':
          description: The report, as `--json` prints it.
          content: {application/json: {schema: {$ref: '#/components/schemas/Report'}}}
        default: *fault

  /runs/{run}/entries:
    parameters: *run
    get:
      operationId: listEntries
      summary: The run's journal, a few entries at a time.
      parameters: &range
        - name: from
          in: query
          description: The first entry to look at, counted from 0.
          schema: {type: integer, minimum: 0}
        - *limit
      responses:
        '200':
          description: A page, which may be shorter than `limit` without being the last.
          content:
            application/json:
              schema:
                type: object
                required: [run, entries, next]
                properties:
                  run: {type: string}
                  entries: {type: array, items: {$ref: '#/components/schemas/Entry'}}
                  next: &seq {type: [integer, 'null'], description: 'The `from` of the next page.'}
        default: *fault

  /runs/{run}/stored:
    parameters: *run
    get:
      operationId: listStoredEntries
      summary: The exact text of the run's entries, which is what their hashes cover.
      parameters: *range
      responses:
        '200':
          description: A page, which may be shorter than `limit` without being the last.
          content:
            application/json:
              schema:
                type: object
                required: [run, entries, next]
                properties:
                  run: {type: string}
                  entries:
                    type: array
                    items:
                      type: object
                      required: [seq, body, hash]
                      properties:
                        seq: {type: integer}
                        body: {type: string}
                        hash: {type: string}
                  next: *seq
        default: *fault

  /runs/{run}/output:
    parameters: *run
    get:
      operationId: listOutput
      summary: What the run's steps printed, with secrets redacted.
      parameters: *range
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [run, outputs, live, next]
                properties:
                  run: {type: string}
                  outputs: {type: array, items: {$ref: '#/components/schemas/Output'}}
                  live:
                    description: The last 16 KiB from the step in flight.
                    type: [object, 'null']
                    properties: {step: {type: string}, output: {type: string}}
                  next: *seq
        default: *fault

  /runs/{run}/files/{path}:
    parameters:
      - {name: run, in: path, required: true, schema: {type: string}}
      - {name: path, in: path, required: true, schema: {type: string}, description: One of the report's `files`.}
    get:
      operationId: getFile
      summary: A file that a Runner's run has kept, or one of its memory.
      responses:
        '200':
          description: Its content.
          content: {application/octet-stream: {}}
        default: *fault

  /runs/{run}/events:
    parameters: *run
    get:
      operationId: followRun
      summary: Server-sent events for one run, from any node.
      description: >-
        `entry` holds each Entry once and in order, with its `seq` as the id. `output` holds the end
        of what the step in flight has printed. `end` holds the last Status, and closes the stream.
      parameters: [*last-event]
      responses: {'200': *stream, default: *fault}

  /runs/{run}/decisions:
    parameters: *run
    post:
      operationId: decide
      summary: Approve, deny or resolve, in the token's name. Needs `approve`.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Decision'}}}
      responses: *report

  /runs/{run}/abort:
    parameters: *run
    post:
      operationId: abort
      summary: End a run. Needs `operate`.
      description: Waits up to 15 seconds for a command in flight to stop; `state` says whether it has.
      requestBody: &why
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: {reason: &reason {type: [string, 'null'], maxLength: 4096}}
      responses: *report

  /runs/{run}/resume:
    parameters: *run
    post:
      operationId: resume
      summary: Go on with one of the service's interrupted runs. Needs `operate`.
      responses: *report

  /runs/{run}/undo:
    parameters: *run
    post:
      operationId: undo
      summary: Undo one of the service's runs that has ended or stopped. The report is that of the run which undoes it. Needs `operate`.
      responses: *report

  /runners:
    get:
      operationId: listRunners
      summary: The Runners and triggers that the Registry declares.
      responses:
        '200':
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [runners, problem]
                properties:
                  runners: {type: array, items: {$ref: '#/components/schemas/Runner'}}
                  problem: {type: [string, 'null'], description: The error in the tree or the policy that keeps some Runner from running.}
        default: *fault

  /runners/{runner}:
    parameters: &runner [{name: runner, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getRunner
      summary: How one Runner stands.
      responses:
        '200':
          description: The Runner.
          content: {application/json: {schema: {$ref: '#/components/schemas/Runner'}}}
        default: *fault

  /runners/{runner}/runs:
    parameters: *runner
    post:
      operationId: trigger
      summary: Start a run. Needs `operate`.
      parameters: *key
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                params: *params
                expect_hash: {type: [string, 'null'], description: Refuse a Runner with any other hash.}
      responses: *starting

  /runners/{runner}/stop:
    parameters: *runner
    post:
      operationId: stopRunner
      summary: Abort its runs, which ends their tokens, and refuse new ones. The name `*` stops every Runner and trigger. Needs `operate`.
      requestBody: *why
      responses:
        '200':
          description: The runs that were aborted. One in doubt is left for a person.
          content:
            application/json:
              schema: {type: object, required: [aborted], properties: {aborted: &texts {type: array, items: {type: string}}}}
        default: *fault

  /runners/{runner}/start:
    parameters: *runner
    post:
      operationId: startRunner
      summary: Let a stopped Runner run again. The name `*` lifts a stop of all. Needs `operate`.
      responses:
        '200':
          description: It is not stopped now.
          content:
            application/json:
              schema: {type: object, required: [was_stopped], properties: {was_stopped: {type: boolean}}}
        default: *fault

  /triggers:
    get:
      operationId: listTriggers
      summary: Every trigger, refused ones too, newest first.
      parameters: [*by-runner, *limit, *after]
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [triggers, next]
                properties:
                  triggers: {type: array, items: {$ref: '#/components/schemas/Trigger'}}
                  next: *cursor
        default: *fault

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: 'From `runbooks token create`.'}

  parameters:
    Run: {name: run, in: path, required: true, description: 'Its id, or a unique start of it.', schema: {type: string}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    After: {name: after, in: query, description: 'The `next` of the page before.', schema: {type: string}}
    LastEventId: {name: Last-Event-ID, in: header, description: Goes on after this event., schema: {type: string}}

  responses:
    Fault:
      description: >-
        400 the request cannot be read; 401 no good token; 403 a role, a second person or a stronger
        proof is needed; 404; 405; 408 a slow body; 409 the run is not at that point; 413 a body over
        2 MiB; 422 the preflight refused; 429 and 503 try again after `Retry-After`; 500 a damaged journal.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: &problem {$ref: '#/components/schemas/Problem'}
              refusals: {type: array, items: *problem, description: With 422; every cause.}

  schemas:
    Problem:
      type: object
      required: [code, message, fix]
      properties: {code: &text {type: string}, message: *text, fix: *text}

    Person:
      type: object
      required: [name, roles]
      properties:
        name: *text
        roles: {type: array, items: {enum: [view, operate, approve]}}

    State: {enum: [running, waiting, interrupted, in_doubt, ended]}
    Outcome: {enum: [success, failed, escalated, refused, incomplete]}

    Status:
      type: object
      required: [run, ref, state, step, gate, outcome, operator, entries, started_at, changed_at]
      properties:
        run: *text
        ref: *text
        runner: &maybe-text {type: [string, 'null']}
        trigger: &maybe-trigger {enum: [manual, schedule, webhook, alert, null]}
        state: &state {$ref: '#/components/schemas/State'}
        step: *text
        gate: {type: [string, 'null'], description: The digest of what awaits a person.}
        expires_at: &maybe-time {type: [string, 'null'], format: date-time}
        outcome: &outcome {$ref: '#/components/schemas/Outcome'}
        operator: *text
        tokens: &count {type: integer, minimum: 0}
        entries: {type: integer, description: The length of its journal.}
        started_at: &time {type: string, format: date-time}
        changed_at: *time
        parent: {type: [string, 'null'], description: The run that it is an item of.}
        item: *maybe-text
        undoes: {type: [string, 'null'], description: The run whose writes it undoes.}
        why: {type: [string, 'null'], description: Why it ended or stopped.}
        trigger_name: &trigger-name {type: [string, 'null'], description: The file in `triggers/` that started it.}
        alert: &alert-line {type: [string, 'null'], description: The alert's name and labels.}
        caller: {type: [string, 'null'], description: The run whose agent started it.}

    Report:
      type: object
      required: [run, ref, content_hash, profile, outcome, state, gate, steps, approvals]
      properties:
        run: *text
        ref: *text
        content_hash: &digest {type: string, pattern: '^sha256:[0-9a-f]{64}$'}
        runner: *maybe-text
        runner_hash: *maybe-text
        trigger: *maybe-trigger
        trigger_name: *trigger-name
        alert:
          type: [object, 'null']
          properties: {labels: {type: object}, annotations: {type: object}, starts_at: *maybe-time, resolved_at: *maybe-time}
        caller:
          type: [object, 'null']
          properties: {run: *text, runner: *maybe-text, said: {type: string, description: The agent's last words before its call.}}
        pool: *maybe-text
        no_node: {type: [string, 'null'], description: Why no live node can take it.}
        profile: {enum: [P0, P1, P2, P3]}
        confinement: {type: [object, 'null']}
        trust: {enum: [T0, T1, T2, T3]}
        outcome: *outcome
        state: *state
        step: *maybe-text
        reason: *maybe-text
        gate: {oneOf: [&gate {$ref: '#/components/schemas/Gate'}, {type: 'null'}]}
        description: {oneOf: [&description {$ref: '#/components/schemas/Description'}, {type: 'null'}]}
        resumable: {type: boolean}
        operator: *text
        params: &object {type: object}
        locks: *texts
        started_at: *time
        ended_at: *maybe-time
        steps: &attempts {type: array, items: {$ref: '#/components/schemas/Attempt'}}
        writes: *attempts
        unverified: *texts
        calls: &objects {type: array, items: *object}
        outputs: *object
        parent: *maybe-text
        item: *maybe-text
        children: *objects
        not_started: *texts
        undoable: *texts
        stays: *objects
        undoes: *maybe-text
        undone_by: *maybe-text
        undo: {type: [object, 'null'], description: The report of the run that undoes it.}
        usage: {type: [object, 'null'], description: 'Turns, tokens and, if its model has a price, `cost`.'}
        owner: {type: [string, 'null'], description: Who its cost is counted for.}
        commit: {type: [string, 'null'], description: What its workspace is a checkout of.}
        memory_from: {type: [string, 'null'], description: The run whose memory it was given.}
        files: {type: array, items: {type: object, properties: {path: *text, bytes: *count, hash: *digest}}}
        downloads: *count
        downloaded_bytes: *count
        approvals: &decided {type: array, items: {$ref: '#/components/schemas/Decided'}}
        resolutions: *decided
        warnings: *texts
        refusals: {type: array, items: *problem}

    Attempt:
      type: object
      required: [id, attempt, outcome, kind, risk]
      properties:
        id: *text
        attempt: *count
        outcome: {enum: [running, success, failed, unmet, escalated, in_doubt, interrupted]}
        kind: *text
        risk: &risk {enum: [read-only, reversible, destructive, irreversible]}
        recheck: &flag {type: boolean}
        unverified: *flag
        command: *text
        exit: {type: [object, string]}
        detail: *text
        stderr_tail: *text
        items: {type: object, properties: {done: *count, total: *count}}
        resolved_by: *text
        started_at: *time
        ended_at: *maybe-time

    Decided:
      type: object
      required: [step, attempt, gate, by, strength, at]
      properties:
        step: *text
        attempt: *count
        gate: *digest
        by: *text
        strength: {enum: [terminal, console, signed, presence, null]}
        key: *maybe-text
        at: *time
        reason: *maybe-text
        decision: {enum: [approved, denied], description: Of an approval.}
        void: {type: [string, 'null'], description: Why an approval was never used.}
        outcome: {type: string, description: Of a resolution.}

    Gate:
      type: object
      required: [digest, step, attempt, risk, kind, target, strength, expires_at]
      properties:
        digest: *digest
        step: *text
        attempt: *count
        title: *maybe-text
        body: *maybe-text
        risk: *risk
        kind: {enum: [approval, task, choice, doubt, stop]}
        work: {type: [object, 'null'], description: What would run or is in doubt.}
        evidence: *objects
        gates: {type: array, items: *object, description: The gates of child runs that it stands for.}
        text: *text
        captures: *object
        options: *texts
        why: *text
        sent_at: *time
        opened_at: *time
        target: &words {type: object, additionalProperties: *text}
        files: *words
        warnings: *texts
        changes:
          description: What `propose` would push.
          type: object
          properties: {base: *text, tree: *text, summary: *text, diff: *text, hazards: *texts, cautions: *texts}
        strength: {enum: [terminal, console, signed, presence], description: The least that an answer needs.}
        expires_at: *maybe-time

    Waiting:
      type: object
      required: [run, ref, runner, operator, state, gate]
      properties: {run: *text, ref: *text, runner: *maybe-text, operator: *text, state: *state, gate: *gate, description: *description}

    Description:
      description: What a person is shown of a gate, a doubt or a stop.
      type: object
      required: [heading, is_grave, facts, answers]
      properties:
        heading: *text
        is_grave: {type: boolean}
        facts:
          type: array
          items:
            type: object
            required: [label, look, text]
            properties: {label: *text, look: {enum: [plain, exact, output, diff, stress, caution]}, text: *text}
        answers:
          type: array
          items: {type: object, required: [answer, leads_to], properties: {answer: *text, leads_to: *text}}

    Decision:
      type: object
      additionalProperties: false
      required: [gate, decision]
      properties:
        gate: *digest
        decision:
          enum: [approve, deny, report, pick]
          description: '`report` answers a task, a doubt or a stop; `pick` answers a choice.'
        reason: *reason
        outcome: {enum: [success, failed], description: 'For `report`.'}
        values: {type: object, additionalProperties: *text, description: 'For `report`: the step''s captures.'}
        option: {type: integer, minimum: 0, description: 'For `pick`, counted from 0.'}
        signature:
          type: string
          description: >-
            An armoured SSH signature, in the namespace `runbooks-decision`, of the text that
            `--statement` prints. Without it, the decision has the strength `console`.

    Entry:
      type: object
      required: [format, run, seq, previous, at, event]
      properties:
        format: *count
        run: *text
        seq: *count
        previous: *text
        at: {type: object, required: [wall], properties: {wall: *time, steady: {type: [object, 'null']}}}
        event: {type: object, required: [type], properties: {type: *text}, additionalProperties: true}

    Output:
      type: object
      required: [attempt, stdout, stderr]
      properties:
        attempt:
          description: Null for what a Runner's agent said.
          type: [object, 'null']
          properties: {step: *text, number: *count, item: *count}
        stdout: *text
        stderr: *text

    Runner:
      type: object
      required: [name, trigger, owners, content_hash, risk, needs, review, next_fire_at, last_success_at, overdue, stopped, problem]
      properties:
        name: *text
        kind: {enum: [runner, trigger]}
        description: *text
        trigger: &trigger {enum: [manual, schedule, webhook, alert]}
        owners: {type: array}
        maturity: {enum: [experimental, stable, deprecated]}
        content_hash: *maybe-text
        risk:
          enum: [read-only, reversible, destructive, irreversible, null]
          description: The highest of its tools and of its runbook's steps. Null if it is malformed.
        needs: {type: array, items: *text, description: All that the policy must allow.}
        review:
          enum: [none, requested, passed, failed, void, null]
          description: A failed or void review of one of its skills counts as its own.
        params: *object
        runbook: *maybe-text
        schedule: {type: [object, 'null']}
        alert: {type: [object, 'null'], description: The labels that it wants.}
        alerts_queued: {type: integer, description: 'Those that fire, and have yet to start their run.'}
        next_fire_at: *maybe-time
        last_success_at: *maybe-time
        overdue: *flag
        stopped: {type: [object, 'null'], properties: {by: *text, reason: *maybe-text, at: *time, all: {type: boolean}}}
        problem: {type: [string, 'null'], description: Why it cannot run.}
        budget: *object
        tokens_by_day:
          type: array
          items: {type: object, properties: {day: {type: string, format: date}, tokens: *count, cost: {type: [number, 'null']}}}

    Trigger:
      type: object
      required: [id, runner, kind, by, outcome, run, times, at]
      properties:
        id: *text
        runner: *maybe-text
        kind: *trigger
        by: *text
        outcome: {enum: [started, duplicate, refused, busy, skipped, missed, rejected, unmatched, waiting, resolved]}
        alert: *alert-line
        run: *maybe-text
        detail: *maybe-text
        times: {type: integer, description: How many alike it stands for.}
        at: *time
