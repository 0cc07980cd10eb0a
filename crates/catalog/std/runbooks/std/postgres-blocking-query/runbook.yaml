schema: 1
publisher: std
slug: postgres-blocking-query
version: 1.0.1
title: Release the PostgreSQL locks that other queries are waiting for
summary: >-
  For "canceling statement due to lock timeout", or a migration that hangs.
  Finds the transaction at the head of a lock queue, cancels its query, and terminates its session
  only if that is not enough. Each has its own gate, and reaches only the transaction that was shown.
  Connects by the usual PG* variables. Tested against PostgreSQL 15.18.
tags: [postgresql, locks, blocked, deadlock]
alerts:
  - PostgresqlTooManyLocksAcquired
  - PostgresAcquiredTooManyLocks
  - PostgresqlDeadLocks
  - CNPGBackendsWaiting

params:
  seconds:
    type: integer
    pattern: '^[0-9]{1,6}$'
    default: 30
    description: A query that waits for a lock counts once it is this old.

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

  - id: find
    title: Who is at the head of the queue
    risk: read-only
    capabilities: [cli:psql]
    run: [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'seconds=${{ params.seconds }}']
    # A pid can be used again, and a pooled session serves many callers. So the blocker is named by
    # its pid, the start of its session and the start of its transaction.
    stdin: |
      with waits as (
        select pid, unnest(pg_blocking_pids(pid)) as blocker from pg_stat_activity
        where wait_event_type = 'Lock' and extract(epoch from now() - query_start) >= :'seconds'
      )
      select json_build_object('waiting', (select count(distinct pid) from waits), 'blocker', (
        select concat_ws('/', a.pid, extract(epoch from backend_start), extract(epoch from xact_start))
        from waits join pg_stat_activity a on a.pid = waits.blocker
        where backend_type = 'client backend' and xact_start is not null
          and cardinality(pg_blocking_pids(a.pid)) = 0
        group by a.pid, backend_start, xact_start order by count(*) desc, xact_start limit 1
      ))
    timeout: 1m
    capture:
      waiting: {type: integer, select: /waiting}
      blocker: {type: string, pattern: '"blocker" : "([0-9./]+)"', default: ''}
    on_failure: unreachable

  - id: assess
    title: Is there a transaction to stop?
    choose:
      - {label: Nothing is waiting, when: steps.find.waiting == 0, next: healthy}
      - {label: A client's transaction blocks others, when: steps.find.blocker != '', next: blocker}
      - {label: Something else does, next: not_a_client}

  - id: blocker
    title: This transaction blocks others
    risk: read-only
    capabilities: [cli:psql]
    run: &psql [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'blocker=${{ steps.find.blocker }}']
    stdin: &describe |
      select format(E'%s: pid %s blocks %s, in a transaction open for %s\n%s on %s, from %s (%s)\n%s',
        state, pid, blocked, date_trunc('second', now() - xact_start), usename, datname,
        coalesce(host(client_addr), 'a local socket'), application_name, left(query, 500))
      from (
        select a.*,
          (select count(*) from pg_stat_activity w where a.pid = any(pg_blocking_pids(w.pid))) as blocked
        from pg_stat_activity a
        where concat_ws('/', pid, extract(epoch from backend_start), extract(epoch from xact_start))
          = :'blocker'
      ) shown where blocked > 0
    timeout: 1m
    capture:
      state: {type: string, pattern: '\A([a-z ()]+): pid ', default: gone}
    expect: {when: steps.blocker.state != 'gone'}
    on_unmet: clear
    on_failure: unreachable

  - id: how
    title: Is there a query to cancel?
    choose:
      - {label: It is running one, when: steps.blocker.state == 'active', next: cancel}
      - {label: 'It is idle, so a cancel would do nothing', next: holding}

  - id: cancel
    title: Cancel its query
    body: The client gets an error and stays connected. Unless it handles that, its transaction is lost.
    risk: reversible
    capabilities: [cli:psql]
    requires_approval: true
    recheck: [blocker]
    run: *psql
    stdin: |
      select pg_cancel_backend(pid) from pg_stat_activity
      where concat_ws('/', pid, extract(epoch from backend_start), extract(epoch from xact_start))
        = :'blocker'
    timeout: 1m
    on_failure: not_signalled

  - id: released
    title: It has let go
    risk: read-only
    capabilities: [cli:psql]
    run: *psql
    stdin: *describe
    timeout: 1m
    expect: {stdout: ''}
    retry: {max_attempts: 4, delay: 1s}
    next: clear
    on_unmet: holding
    on_failure: unreachable

  - id: holding
    title: It still holds its locks
    risk: read-only
    capabilities: [cli:psql]
    run: *psql
    stdin: *describe
    timeout: 1m
    expect: {matches: ': pid [0-9]+ blocks '}
    on_unmet: clear
    on_failure: unreachable

  - id: terminate
    title: Terminate its session
    body: The client is disconnected, and all that its transaction has written is rolled back.
    risk: destructive
    capabilities: [cli:psql]
    requires_approval: true
    recheck: [holding]
    run: *psql
    stdin: |
      select pg_terminate_backend(pid) from pg_stat_activity
      where concat_ws('/', pid, extract(epoch from backend_start), extract(epoch from xact_start))
        = :'blocker'
    timeout: 1m
    on_failure: not_signalled

  - id: clear
    title: The queue has cleared
    risk: read-only
    capabilities: [cli:psql]
    run: [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'seconds=${{ params.seconds }}']
    stdin: |
      select count(*) from pg_stat_activity
      where wait_event_type = 'Lock' and extract(epoch from now() - query_start) >= :'seconds'
    timeout: 1m
    expect: {stdout: '0'}
    retry: {max_attempts: 10, delay: 1s}
    on_unmet: still_waiting
    on_failure: unreachable

  - id: done
    end: success
    body: The queue has cleared. Setting lock_timeout keeps queries from waiting this long.

  - id: healthy
    end: success
    body: No query older than ${{ params.seconds }} seconds waits for a lock. Nothing was changed.

  - id: not_a_client
    end: escalated
    body: >-
      Queries are waiting, but not for a client's transaction, so nothing was changed. Look in pg_locks
      for a vacuum, a prepared transaction (pg_prepared_xacts) or a session's advisory lock.

  - id: still_waiting
    end: escalated
    body: Queries are still waiting. Run this again to see who is now at the head of the queue.

  - id: not_signalled
    end: escalated
    body: >-
      The session could not be signalled. That takes its own role or pg_signal_backend, and a
      superuser if it is a superuser's.

  - id: blind
    end: escalated
    body: This role cannot see the sessions of others. Connect as a member of pg_monitor.

  - id: unreachable
    end: escalated
    body: The server could not be asked. Check the PG* variables, and that a connection is free.
