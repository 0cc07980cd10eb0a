schema: 1
publisher: std
slug: postgres-slow-query-triage
version: 1.0.1
title: Find out why PostgreSQL queries are slow
summary: >-
  For high latency, or "canceling statement due to statement timeout".
  Gathers the long-running queries and the state of the tables, then has an agent or a person name the
  cause and hands that finding on. It changes nothing. Connects by the usual PG* variables. Tested
  against PostgreSQL 15.18, with a script in the agent's place and no model.
tags: [postgresql, performance, triage, agent, latency]
alerts:
  - PostgresqlSlowQueries
  - PostgresqlHighRateStatementTimeout
  - PGQueryTime
  - PostgreSQLCacheHitRatio

params:
  seconds:
    type: integer
    pattern: '^[0-9]{1,6}$'
    default: 5
    description: A query is slow once it has run for this long.

steps:
  - id: access
    title: This role can see every session
    risk: read-only
    capabilities: [cli:psql]
    # Other roles' sessions would otherwise look empty, and the server healthy.
    run: [psql, -XwAt, -v, ON_ERROR_STOP=1]
    stdin: select pg_has_role('pg_read_all_stats', 'usage')
    timeout: 1m
    expect: {stdout: t}
    on_unmet: blind
    on_failure: unreachable

  - id: slow
    title: Queries are running long
    risk: read-only
    capabilities: [cli:psql]
    run: [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'seconds=${{ params.seconds }}']
    stdin: |
      select format('pid %s in %s, running for %s, waiting on %s, blocked by %s: %s', pid, datname,
        date_trunc('second', now() - query_start),
        coalesce(wait_event_type || '/' || wait_event, 'nothing'), pg_blocking_pids(pid),
        left(regexp_replace(query, '\s+', ' ', 'g'), 500))
      from pg_stat_activity
      where state = 'active' and backend_type = 'client backend' and pid <> pg_backend_pid()
        and extract(epoch from now() - query_start) >= :'seconds'
      order by query_start limit 20
    timeout: 1m
    expect: {matches: '^pid '}
    on_unmet: healthy
    on_failure: unreachable

  - id: tables
    title: The most scanned tables of this database
    risk: read-only
    capabilities: [cli:psql]
    run: [psql, -Xw, -v, ON_ERROR_STOP=1]
    stdin: |
      select schemaname, relname, seq_scan, seq_tup_read, idx_scan, n_live_tup, n_dead_tup,
        n_mod_since_analyze, greatest(last_analyze, last_autoanalyze) as analyzed
      from pg_stat_user_tables order by seq_tup_read desc limit 15
    timeout: 1m
    on_failure: unreachable

  - id: investigate
    title: Name the cause
    risk: read-only
    capabilities: [cli:psql]
    agent: |
      Work out why the queries listed by the step `slow` take so long.

      - For one that is blocked, find the head of its queue in pg_stat_activity.
      - For the others, read the plan with EXPLAIN. Leave out ANALYZE, which runs the query. Compare
        the plan with pg_indexes and with the table statistics above.
      - If pg_stat_statements is installed, see whether these queries are usually this slow.

      Give the cause as `unknown` unless something that you saw supports another.
    timeout: 20m
    capture:
      cause:
        type: enum
        values: [locks, missing_index, stale_statistics, bloat, load, query, unknown]
        description: The likeliest cause.
      finding:
        type: string
        description: Which query, the evidence, and what you would do, in a few sentences.
    on_failure: unexplained

  - id: hand_over
    title: Who takes it from here?
    choose:
      - {label: It is waiting for locks, when: steps.investigate.cause == 'locks', next: blocked}
      - {label: No cause was found, when: steps.investigate.cause == 'unknown', next: unexplained}
      - {label: The cause needs a change, next: explained}

  - id: healthy
    end: success
    body: >-
      No query has been running for ${{ params.seconds }} seconds. This is one moment's view: many
      short queries show up only in pg_stat_statements.

  - id: blocked
    end: escalated
    body: >-
      Run std/postgres-blocking-query. The finding, which this run has not checked:
      ${{ steps.investigate.finding }}

  - id: explained
    end: escalated
    body: >-
      The likely cause is ${{ steps.investigate.cause }}. The finding, which this run has not checked:
      ${{ steps.investigate.finding }}

  - id: unexplained
    end: escalated
    body: Queries are slow, and no cause was found. Take this run's report to the database's owner.

  - id: blind
    end: escalated
    body: This role cannot see the sessions of others. Connect as a member of pg_monitor.

  - id: unreachable
    end: escalated
    body: The server could not be asked. Check the PG* variables, and that a connection is free.
