schema: 1
publisher: std
slug: postgres-idle-transactions
version: 1.0.1
title: End PostgreSQL sessions that sit idle in a transaction
summary: >-
  For "too many clients already", "remaining connection slots are reserved", or dead tuples that stay.
  Lists the sessions that hold locks and hold back vacuum while doing nothing, and terminates those
  that are still idle once a person has approved the list. It leaves pg_dump alone, whose leader idles
  while its workers copy. Connects by the usual PG* variables. Tested against PostgreSQL 15.18.
tags: [postgresql, connections, vacuum, bloat, wraparound]
alerts:
  - PostgresqlTooManyConnections
  - PostgreSQLMaxConnectionsReached
  - PostgreSQLHighConnections
  - PGIdleTxn
  - PGConnPerc
  - PostgresqlTooManyDeadTuples
  - CNPGLongRunningTransaction

params:
  seconds:
    type: integer
    pattern: '^[0-9]{1,7}$'
    default: 600
    description: A session counts once it has been idle in a transaction for this long.

lock: postgres-idle-transactions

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
    title: The oldest idle transactions, twenty at most
    risk: read-only
    capabilities: [cli:psql]
    run: &by_age [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'seconds=${{ params.seconds }}']
    # With these two times, the name fits neither a reused pid nor a session that has woken since.
    stdin: &idle |
      select string_agg(
        concat_ws('/', pid, extract(epoch from backend_start), extract(epoch from state_change)), ',')
      from (
        select * from pg_stat_activity
        where state like 'idle in transaction%' and backend_type = 'client backend'
          and application_name <> 'pg_dump' and extract(epoch from now() - state_change) >= :'seconds'
        order by state_change limit 20
      ) oldest
    timeout: 1m
    capture:
      sessions: {type: string, pattern: '^[0-9./,]+$', default: ''}
    expect: {when: steps.find.sessions != ''}
    on_unmet: healthy
    on_failure: unreachable

  - id: sessions
    title: These are the sessions
    risk: read-only
    capabilities: [cli:psql]
    run: &by_name [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'sessions=${{ steps.find.sessions }}']
    stdin: &describe |
      select format('pid %s, idle for %s, %s: %s on %s (%s), after %s', pid,
        date_trunc('second', now() - state_change),
        case when backend_xid is null then 'nothing to roll back' else 'HAS UNCOMMITTED WRITES' end,
        usename, datname, application_name, left(regexp_replace(query, '\s+', ' ', 'g'), 80))
      from pg_stat_activity
      where concat_ws('/', pid, extract(epoch from backend_start), extract(epoch from state_change))
        = any(string_to_array(:'sessions', ','))
      order by state_change
    timeout: 1m
    expect: {matches: '^pid '}
    on_unmet: others
    on_failure: unreachable

  - id: terminate
    title: Terminate them
    body: >-
      Each client is disconnected, and what its transaction has written is rolled back. A session
      that has done anything since it was listed is spared.
    risk: destructive
    capabilities: [cli:psql]
    requires_approval: true
    recheck: [sessions]
    run: *by_name
    stdin: |
      select pid, pg_terminate_backend(pid) from pg_stat_activity
      where concat_ws('/', pid, extract(epoch from backend_start), extract(epoch from state_change))
        = any(string_to_array(:'sessions', ','))
    idempotent: true
    timeout: 1m
    on_failure: some_remain

  - id: gone
    title: They are gone
    risk: read-only
    capabilities: [cli:psql]
    run: *by_name
    stdin: *describe
    timeout: 1m
    expect: {stdout: ''}
    retry: {max_attempts: 10, delay: 1s}
    on_failure: some_remain

  - id: others
    title: No other session has been idle for as long
    risk: read-only
    capabilities: [cli:psql]
    run: *by_age
    stdin: *idle
    timeout: 1m
    expect: {stdout: ''}
    on_unmet: leaking
    on_failure: unreachable

  - id: done
    end: success
    body: >-
      No session is left idle for that long. Setting idle_in_transaction_session_timeout has the
      server end them by itself.

  - id: healthy
    end: success
    body: >-
      No session, pg_dump aside, has been idle in a transaction for ${{ params.seconds }} seconds.
      Nothing was changed.

  - id: leaking
    end: escalated
    body: >-
      Other sessions have been idle for as long too. Run this again for them, and tell the
      application's owner that it leaves transactions open.

  - id: some_remain
    end: escalated
    body: >-
      The sessions are not all known to be gone. Terminating one takes its own role or
      pg_signal_backend, and a superuser if it is a superuser's.

  - id: blind
    end: escalated
    body: This role cannot see the sessions of others. Connect as a member of pg_monitor.

  - id: unreachable
    end: escalated
    body: The server could not be asked. Check the PG* variables, and that a connection is free.
