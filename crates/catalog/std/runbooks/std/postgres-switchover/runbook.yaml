schema: 1
publisher: std
slug: postgres-switchover
version: 1.0.1
title: Make a PostgreSQL standby the primary, and the primary its standby
summary: >-
  Stops the primary cleanly, sees that the standby has every byte, promotes it, and starts the old
  primary as its standby. If the run ends before the promotion, the old primary is started again,
  once the standby has said that it still is one. It moves no clients, slots or other standbys, and is not for a cluster that Patroni or the
  like manages. Tested against PostgreSQL 15.18 and OpenSSH 9.2, with both servers on one machine.
tags: [postgres, replication, switchover, failover, replica, promote, maintenance]

params:
  primary:
    type: string
    pattern: &host '^[A-Za-z0-9][A-Za-z0-9_.@-]*$'
    description: The primary's host, for ssh, as the account that runs the server, such as postgres@db1.
  standby:
    type: string
    pattern: *host
    description: The standby's host, likewise.
  conninfo:
    type: string
    pattern: '^[A-Za-z][A-Za-z0-9_./=,: -]*$'
    description: >-
      How the old primary will reach the new, such as "host=db2 user=replicator". Keep the password
      in ~/.pgpass there.
  primary_port:
    type: integer
    default: 5432
  standby_port:
    type: integer
    default: 5432
  max_lag_bytes:
    type: integer
    default: 16777216
    description: How far behind the standby may be when the primary is stopped.

lock: postgres-switchover/${{ params.primary }}/${{ params.primary_port }}
auto_undo: true

steps:
  - id: inspect
    title: ${{ params.primary }} is a primary, and can reach the standby as it will have to
    host: ${{ params.primary }}
    risk: read-only
    capabilities: ['ssh:*', cli:psql, cli:pg_ctl:status, cli:pg_controldata]
    shell: |
      data=$(psql -XAtw -c 'show data_directory')
      pg_ctl status -D "$data" >/dev/null
      pg_controldata "$data" >/dev/null
      psql -XAtw -F ': ' -c "
        select 'data', current_setting('data_directory')
        union all select 'standby', pg_is_in_recovery()::text
        union all select 'system', system_identifier::text from pg_control_system()"
      reached=$(psql -XAtw -d "$CONNINFO replication=true" -c IDENTIFY_SYSTEM)
      IFS='|' read -r system timeline _ <<<"$reached"
      echo "reaches: $system"
      echo "timeline: $timeline"
      reads_only=$(psql -XAtw -d "$CONNINFO replication=true" -c 'SHOW transaction_read_only')
      if [[ $reads_only != on ]]; then echo 'obstacle: conninfo leads to a primary'; fi
      read -r options <"$data/postmaster.opts"
      if [[ $options == *'"-D" "'[!/]* ]]; then echo 'obstacle: it was started with a relative -D'; fi
    env:
      <<: &old
        PGPORT: ${{ params.primary_port }}
        LC_ALL: C
      CONNINFO: ${{ params.conninfo }}
    timeout: 1m
    capture:
      data: {type: string, pattern: '^data: (/.+)$'}
      system: {type: string, pattern: '^system: ([0-9]+)$'}
      reaches: {type: string, pattern: '^reaches: ([0-9]+)$'}
      timeline: {type: integer, pattern: '^timeline: ([0-9]+)$'}
    expect:
      matches: '^standby: false$'
      not_matches: '^obstacle: '
      when: steps.inspect.system == steps.inspect.reaches
    on_failure: not_ready

  - id: following
    title: ${{ params.standby }} streams from it, and is not far behind
    host: ${{ params.standby }}
    risk: read-only
    capabilities: &asking ['ssh:*', cli:psql]
    run: [psql, -XAtw, -F, ': ', -c, "
      select 'system', system_identifier::text from pg_control_system()
      union all select 'receiver', status from pg_stat_wal_receiver
      union all select 'behind', greatest(0, latest_end_lsn - pg_last_wal_replay_lsn())::text
        from pg_stat_wal_receiver"]
    env: &new
      PGPORT: ${{ params.standby_port }}
    timeout: 1m
    capture:
      system: {type: string, pattern: '^system: ([0-9]+)$'}
      behind: {type: integer, pattern: '^behind: ([0-9]+)$'}
    expect:
      matches: '^receiver: streaming$'
      when: steps.following.system == steps.inspect.system && steps.following.behind <= params.max_lag_bytes
    retry: {max_attempts: 3, delay: 1s}
    on_failure: not_following

  - id: stop_old
    title: Stop the primary on ${{ params.primary }}
    body: >-
      Its sessions are ended, and nothing can be written until the standby is promoted. It is marked
      as a standby, so that a reboot cannot make it a second primary.
    host: ${{ params.primary }}
    risk: reversible
    capabilities: ['ssh:*', cli:pg_ctl, cli:touch]
    requires_approval: true
    recheck: [inspect, following]
    shell: |
      if pg_ctl status -D "$DATA" >/dev/null; then
        pg_ctl stop -D "$DATA" --mode=fast --wait --timeout=540
      fi
      touch "$DATA/standby.signal"
    env: &data
      <<: *old
      DATA: ${{ steps.inspect.data }}
    idempotent: true
    undo: restore_old
    on_failure: not_stopped

  - id: last_write
    title: It shut down cleanly
    host: ${{ params.primary }}
    risk: read-only
    capabilities: ['ssh:*', cli:pg_controldata]
    run: [pg_controldata, '${{ steps.inspect.data }}']
    env: *old
    timeout: 1m
    capture:
      lsn: {type: string, pattern: '^Latest checkpoint location: +([0-9A-F]+/[0-9A-F]+)$'}
    expect: {matches: '^Database cluster state: +shut down$'}
    on_failure: called_off

  - id: caught_up
    title: The standby has replayed all that the primary wrote
    host: ${{ params.standby }}
    risk: read-only
    capabilities: *asking
    run: [psql, -XAtw, -c, "select pg_last_wal_replay_lsn() > '${{ steps.last_write.lsn }}'"]
    env: *new
    timeout: 1m
    expect: {stdout: t}
    retry: {max_attempts: 30, delay: 1s}
    on_failure: called_off

  - id: promote
    title: Promote ${{ params.standby }}
    host: ${{ params.standby }}
    risk: irreversible
    capabilities: *asking
    requires_approval: true
    approval_timeout: 5m
    recheck: [last_write, caught_up]
    run: [psql, -XAtw, -c, 'select case when pg_is_in_recovery() then pg_promote() else true end']
    env: *new
    idempotent: true
    timeout: 2m
    expect: {stdout: t}
    on_failure: not_promoted

  - id: follow
    title: Start ${{ params.primary }} as a standby of ${{ params.standby }}
    host: ${{ params.primary }}
    risk: reversible
    capabilities: ['ssh:*', cli:pg_ctl, cli:touch]
    shell: |
      touch "$DATA/standby.signal"
      echo "primary_conninfo = '$CONNINFO'" >>"$DATA/postgresql.auto.conf"
      # Unlike `start`, this keeps the options that it last ran with, such as Debian's config_file.
      pg_ctl restart -D "$DATA" --wait --timeout=540 --log="$DATA/switchover.log"
    env:
      <<: *data
      CONNINFO: ${{ params.conninfo }}
    idempotent: true
    keeps_running: true
    on_failure: no_standby

  - id: verify
    title: It streams from the new primary
    host: ${{ params.primary }}
    risk: read-only
    capabilities: *asking
    run: [psql, -XAtw, -c, 'select status from pg_stat_wal_receiver where received_tli > ${{ steps.inspect.timeline }}']
    env: *old
    timeout: 1m
    expect: {stdout: streaming}
    retry: {max_attempts: 30, delay: 1s}
    on_failure: no_standby

  - id: done
    end: success
    body: >-
      ${{ params.standby }} is the primary, and ${{ params.primary }} its standby. Point the clients and
      any other standby at ${{ params.standby }}. pg_ctl started the standby, so systemd does not know of it.

  - id: called_off
    end: failed
    body: The standby is not known to have all that the primary wrote, so it was not promoted.

  - id: not_promoted
    end: escalated
    body: >-
      The promotion was not confirmed, and may yet happen. Read the log of ${{ params.standby }} before
      you let ${{ params.primary }} be started as the primary again.

  - id: no_standby
    end: escalated
    body: >-
      ${{ params.standby }} is the primary, so point the clients at it. ${{ params.primary }} cannot
      become a second one, but does not stream yet: read ${{ steps.inspect.data }}/switchover.log there.

  - id: not_stopped
    end: escalated
    body: >-
      The standby was not promoted. ${{ params.primary }} was not seen to stop, and may be up, down or
      still stopping. If `pg_ctl status -D ${{ steps.inspect.data }}` there says that it is down, there
      is no primary until you start it, with no standby.signal in that folder.

  - id: not_ready
    end: escalated
    body: >-
      Nothing was changed. ${{ params.primary }} must be a primary, with psql, pg_ctl and pg_controldata
      on the account's PATH, and `conninfo` must let it replicate from the standby. It must have been
      started with an absolute path, so that pg_ctl can start it the same way again.

  - id: not_following
    end: escalated
    body: >-
      Nothing was changed. ${{ params.standby }} must be a standby of the same cluster that is
      streaming, and at most ${{ params.max_lag_bytes }} bytes behind.

  - id: restore_old
    title: Make ${{ params.primary }} the primary again
    steps:
      - id: still_standby
        title: ${{ params.standby }} is not promoted, and has not been asked to be
        body: >-
          If it cannot be asked, there is no primary. Once you are sure that it is down and stays down,
          resolve this step as a success, and resume.
        host: ${{ params.standby }}
        risk: read-only
        capabilities: *asking
        run: [psql, -XAtw, -c, "select pg_is_in_recovery() and 'promote' not in (select pg_ls_dir('.'))"]
        env: *new
        timeout: 1m
        expect: {stdout: t}

      - id: start_old
        title: Start ${{ params.primary }} as the primary
        host: ${{ params.primary }}
        risk: reversible
        capabilities: ['ssh:*', cli:pg_ctl, cli:psql, cli:mv, cli:touch]
        shell: |
          # A resume may come here long after the step before, so each attempt looks for itself.
          if reads_only=$(psql -XAtw -d "$CONNINFO replication=true" -c 'SHOW transaction_read_only'); then
            if [[ $reads_only != on ]]; then echo 'the standby has been promoted' >&2; exit 1; fi
          fi
          if [[ -e $DATA/standby.signal ]]; then
            mv -- "$DATA/standby.signal" "$DATA/standby.signal.undone"
          fi
          if [[ $(psql -XAtw -c 'select pg_is_in_recovery()' 2>&1 || true) != f ]]; then
            if ! pg_ctl restart -D "$DATA" --wait --timeout=540 --log="$DATA/switchover.log"; then
              touch "$DATA/standby.signal"
              exit 1
            fi
          fi
        env:
          <<: *data
          CONNINFO: ${{ params.conninfo }}
        idempotent: true
        keeps_running: true

      - id: writable
        title: It takes writes
        host: ${{ params.primary }}
        risk: read-only
        capabilities: *asking
        run: [psql, -XAtw, -c, 'select pg_is_in_recovery()']
        env: *old
        timeout: 1m
        expect: {stdout: f}
