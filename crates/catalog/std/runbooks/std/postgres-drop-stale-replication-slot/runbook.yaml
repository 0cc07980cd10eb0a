schema: 1
publisher: std
slug: postgres-drop-stale-replication-slot
version: 1.0.1
title: Drop a stale PostgreSQL replication slot
summary: >-
  Frees the WAL that an abandoned replication slot is holding. Connects by the usual PG* variables,
  and escalates if the slot is in use or missing. Tested against PostgreSQL 15.18.
tags: [postgresql, replication, disk, wal, inactive]
alerts:
  - PostgresqlUnusedReplicationSlot
  - PGReplicationSlotsInactive

params:
  slot:
    type: string
    pattern: '^[a-z0-9_]{1,63}$'
    description: The slot's name, as in pg_replication_slots.

lock: postgres-slot/${{ params.slot }}

steps:
  - id: inspect
    title: The slot exists, and this is what it holds
    risk: read-only
    capabilities: [cli:psql]
    run: [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'slot=${{ params.slot }}']
    stdin: |
      select format('%s slot %s on server port %s holds %s of WAL', slot_type, slot_name,
        current_setting('port'), coalesce(pg_size_pretty(pg_wal_lsn_diff(
          case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_lsn() end,
          restart_lsn)), '0 bytes'))
      from pg_replication_slots where slot_name = :'slot'
    timeout: 1m
    expect: {matches: ' of WAL$'}
    on_unmet: missing
    on_failure: unreachable

  - id: idle
    title: Nothing is reading from the slot
    risk: read-only
    capabilities: [cli:psql]
    run: [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'slot=${{ params.slot }}']
    stdin: |
      select case when active then 'active' else 'idle' end
      from pg_replication_slots where slot_name = :'slot'
    timeout: 1m
    expect: {stdout: idle}
    on_unmet: in_use
    on_failure: unreachable

  - id: drop
    title: Drop the slot
    body: A replica or subscriber that still needs this slot will have to be rebuilt from scratch.
    risk: irreversible
    capabilities: [cli:psql]
    requires_approval: true
    recheck: [inspect, idle]
    run: [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'slot=${{ params.slot }}']
    stdin: select pg_drop_replication_slot(:'slot')
    timeout: 1m
    on_failure: not_dropped

  - id: verify
    title: The slot is gone
    risk: read-only
    capabilities: [cli:psql]
    run: [psql, -XwAt, -v, ON_ERROR_STOP=1, -v, 'slot=${{ params.slot }}']
    stdin: select count(*) from pg_replication_slots where slot_name = :'slot'
    timeout: 1m
    expect: {stdout: '0'}
    on_failure: not_dropped

  - id: done
    end: success
    body: The slot is gone. PostgreSQL removes its WAL at the next checkpoint.

  - id: missing
    end: escalated
    body: >-
      This server has no slot called ${{ params.slot }}. Check the name, and that PGHOST and PGPORT
      point at the server that you mean.

  - id: in_use
    end: escalated
    body: >-
      The slot is not idle, so it was left alone. Find its reader by active_pid in
      pg_replication_slots, and talk to its owner before going further.

  - id: unreachable
    end: escalated
    body: The server could not be asked, and nothing was changed. Check the PG* variables.

  - id: not_dropped
    end: escalated
    body: >-
      The slot is not known to be gone. Dropping one takes the REPLICATION attribute, and fails if a
      reader has just connected. Look at pg_replication_slots before trying again.
