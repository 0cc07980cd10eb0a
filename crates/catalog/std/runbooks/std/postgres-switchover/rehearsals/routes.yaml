schema: 1
rehearsals:
  - name: the two change places
    params: &params {primary: postgres@db1, standby: postgres@db2, conninfo: host=db2 user=replicator}
    script:
      - &primary {step: inspect, stdout: ['data: /srv/pg', 'standby: false', 'system: 7', 'reaches: 7', 'timeline: 1']}
      - &following {step: following, stdout: ['system: 7', 'receiver: streaming', 'behind: 0']}
      - {step: stop_old, gate: approve}
      - *primary
      - *following
      - {step: stop_old}
      - &clean {step: last_write, stdout: ['Database cluster state: shut down', 'Latest checkpoint location: 0/4000028']}
      - &caught_up {step: caught_up, command: 0/4000028, stdout: t}
      - {step: promote, gate: approve}
      - *clean
      - *caught_up
      - {step: promote, stdout: t}
      - {step: follow}
      - {step: verify, stdout: streaming}
    outcome: success
    at: done

  - name: the promotion is denied, and the old primary comes back
    params: *params
    script:
      - *primary
      - *following
      - {step: stop_old, gate: approve}
      - *primary
      - *following
      - {step: stop_old}
      - *clean
      - *caught_up
      - {step: promote, gate: deny}
      - {step: restore_old/still_standby, stdout: t}
      - {step: restore_old/start_old}
      - {step: restore_old/writable, stdout: f}
    outcome: incomplete
    undoable: []

  - name: nobody answers, and someone has promoted the standby by hand
    params: *params
    script:
      - *primary
      - *following
      - {step: stop_old, gate: approve}
      - *primary
      - *following
      - {step: stop_old}
      - *clean
      - *caught_up
      - {step: promote, gate: expire}
      - {step: restore_old/still_standby, stdout: f}
    outcome: incomplete
    undoable: [stop_old]

  - name: the primary did not shut down cleanly
    params: *params
    script:
      - *primary
      - *following
      - {step: stop_old, gate: approve}
      - *primary
      - *following
      - {step: stop_old}
      - {step: last_write, exit: 1}
      - {step: restore_old/still_standby, stdout: t}
      - {step: restore_old/start_old}
      - {step: restore_old/writable, stdout: f}
    outcome: failed
    at: called_off

  - name: the standby does not catch up
    params: *params
    script:
      - *primary
      - *following
      - {step: stop_old, gate: approve}
      - *primary
      - *following
      - {step: stop_old}
      - *clean
      - {step: caught_up, stdout: f, times: 30}
      - {step: restore_old/still_standby, stdout: t}
      - {step: restore_old/start_old}
      - {step: restore_old/writable, stdout: f}
    outcome: failed
    at: called_off

  - name: the promotion fails, so undoing needs a yes
    params: *params
    script:
      - *primary
      - *following
      - {step: stop_old, gate: approve}
      - *primary
      - *following
      - {step: stop_old}
      - *clean
      - *caught_up
      - {step: promote, gate: approve}
      - *clean
      - *caught_up
      - {step: promote, exit: 1}
      - {step: restore_old, gate: approve}
      - {step: restore_old/still_standby, stdout: t}
      - {step: restore_old/start_old}
      - {step: restore_old/writable, stdout: f}
    outcome: escalated
    at: not_promoted

  - name: the old primary does not start
    params: *params
    script:
      - *primary
      - *following
      - {step: stop_old, gate: approve}
      - *primary
      - *following
      - {step: stop_old}
      - *clean
      - *caught_up
      - {step: promote, gate: approve}
      - *clean
      - *caught_up
      - {step: promote, stdout: t}
      - {step: follow, exit: 1}
    outcome: escalated
    at: no_standby
    undoable: []

  - name: the old primary does not stream
    params: *params
    script:
      - *primary
      - *following
      - {step: stop_old, gate: approve}
      - *primary
      - *following
      - {step: stop_old}
      - *clean
      - *caught_up
      - {step: promote, gate: approve}
      - *clean
      - *caught_up
      - {step: promote, stdout: t}
      - {step: follow}
      - {step: verify, times: 30}
    outcome: escalated
    at: no_standby
    undoable: []

  - name: the primary does not stop
    params: *params
    script:
      - *primary
      - *following
      - {step: stop_old, gate: approve}
      - *primary
      - *following
      - {step: stop_old, exit: 1}
    outcome: escalated
    at: not_stopped

  - name: it is no primary
    params: *params
    script:
      - {step: inspect, stdout: ['data: /srv/pg', 'standby: true', 'system: 7', 'reaches: 7', 'timeline: 1']}
    outcome: escalated
    at: not_ready

  - name: the standby is far behind
    params: *params
    script:
      - *primary
      - {step: following, stdout: ['system: 7', 'receiver: streaming', 'behind: 99000000'], times: 3}
    outcome: escalated
    at: not_following
