schema: 1
rehearsals:
  - name: both servers come back
    params: &params {hosts: [web1, web2], service: shop, balancer: lb, backend: shop}
    script:
      - &up {step: inspect, stdout: ['web1: UP', 'web2: UP']}
      - &loaded {step: roll/unit, stdout: LoadState=loaded}
      - &room {step: roll/room, stdout: ['status: UP', 'others up: 1 of 2 servers']}
      - {step: roll/drain, item: web1, gate: approve}
      - {step: roll/drain}
      - &idle {step: roll/idle, stdout: 'sessions: 0, and 0 queued'}
      - {step: roll/close}
      - {step: roll/restart}
      - {step: roll/readmit}
      - &healthy {step: roll/healthy, stdout: 'status: UP (L7OK)'}
      - *loaded
      - *room
      - {step: roll/drain, item: web2, gate: approve}
      - {step: roll/drain}
      - *idle
      - {step: roll/close}
      - {step: roll/restart}
      - {step: roll/readmit}
      - *healthy
    outcome: success
    at: done

  - name: the canary does not restart, and is left to its health check
    params: *params
    script:
      - *up
      - *loaded
      - *room
      - {step: roll/drain, gate: approve}
      - {step: roll/drain}
      - *idle
      - {step: roll/close}
      - {step: roll/restart, exit: 1}
      - {step: roll/hand_back, item: web1, times: 2}
    outcome: failed
    at: stopped
    undoable: []

  - name: too few others are up
    params: *params
    script:
      - *up
      - *loaded
      - {step: roll/room, stdout: ['status: UP', 'others up: 0 of 2 servers']}
    outcome: failed
    at: stopped

  - name: a server is in maintenance
    params: *params
    script:
      - {step: inspect, stdout: ['web1: UP', 'web2: MAINT']}
    outcome: escalated
    at: not_all_up

  - name: the socket is closed to the account
    params: *params
    script:
      - {step: inspect, exit: 1}
    outcome: escalated
    at: unreadable
