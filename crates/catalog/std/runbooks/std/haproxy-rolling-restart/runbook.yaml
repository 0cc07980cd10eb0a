schema: 1
publisher: std
slug: haproxy-rolling-restart
version: 1.0.1
title: Restart a service behind HAProxy, a few servers at a time
summary: >-
  Takes one server out of the backend, waits for its sessions to end, restarts its service, and lets it
  back once HAProxy's own health check passes. Then it does the rest, a quarter at a time, with one
  approval for each wave. It stops at the first server that fails, and hands every server that it
  drained back to the health check. Tested against HAProxy 2.6.12 and OpenSSH 9.2, with a script in
  systemctl's place.
tags: [haproxy, restart, rolling, systemd, backend]
alerts:
  - HaproxyHighHttp5xxErrorRateBackend
  - HaproxyBackendConnectionErrors
  - HaproxyHttpSlowingDown

params:
  hosts:
    type: list
    pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]*$'
    description: The servers, the canary first. Each is one name to ssh and to HAProxy.
  service:
    type: string
    pattern: '^[A-Za-z0-9][A-Za-z0-9_.@:-]*$'
    description: The systemd unit. An account other than root needs sudo for it, with no password.
  balancer:
    type: string
    pattern: '^[A-Za-z0-9][A-Za-z0-9_.@-]*$'
    description: The host that runs HAProxy, as ssh knows it.
  backend:
    type: string
    pattern: '^[A-Za-z0-9_][A-Za-z0-9_.:-]*$'
    description: HAProxy's backend.
  socket:
    type: string
    pattern: '^/[A-Za-z0-9_./@+-]+$'
    default: /run/haproxy/admin.sock
    description: Its stats socket, at level admin. The account must be able to write to it.
  wait:
    type: integer
    pattern: '^[1-9][0-9]{0,2}$'
    default: 120
    description: Seconds that a server may take to fall idle, and again to pass its check, below 1000.

lock: haproxy/${{ params.balancer }}/${{ params.backend }}
auto_undo: true

steps:
  - id: inspect
    title: Each host is a server of ${{ params.backend }} that is up and has a health check
    host: ${{ params.balancer }}
    risk: read-only
    capabilities: &asking ['ssh:*', cli:socat]
    shell: |
      stats=$(socat - "UNIX-CONNECT:$SOCKET" <<<"show stat $BACKEND 4 -1")
      declare -A statuses
      while IFS=, read -ra fields; do
        statuses[${fields[1]:--}]=${fields[17]:-}
      done <<<"$stats"
      while read -r host || [[ $host ]]; do
        echo "$host: ${statuses[$host]:-not in the backend}"
      done
    env: &backend
      SOCKET: ${{ params.socket }}
      BACKEND: ${{ params.backend }}
    stdin: ${{ params.hosts }}
    timeout: 1m
    expect: {not_matches: '^[^:]+: ([^U]|U[^P])'}
    on_unmet: not_all_up
    on_failure: unreadable

  - id: roll
    title: Drain, restart and readmit ${{ item }}
    for_each: ${{ params.hosts }}
    waves: [1, 25%]
    on_failure: stopped
    steps:
      - id: unit
        title: ${{ item }} has ${{ params.service }}
        host: ${{ item }}
        risk: read-only
        capabilities: ['ssh:*', cli:systemctl:show]
        run: [systemctl, show, --property=LoadState, --, '${{ params.service }}']
        timeout: 1m
        expect: {stdout: LoadState=loaded}

      # A wave is a quarter of the servers at most, so half of them always leaves some to serve.
      - id: room
        title: It is up, and so are others that make half of the backend
        host: ${{ params.balancer }}
        risk: read-only
        capabilities: *asking
        shell: |
          stats=$(socat - "UNIX-CONNECT:$SOCKET" <<<"show stat $BACKEND 4 -1")
          all=0 others=0
          while IFS=, read -ra fields; do
            [[ ${fields[0]:-} == "$BACKEND" ]] || continue
            all=$((all + 1))
            if [[ ${fields[1]} == "$SERVER" ]]; then
              echo "status: ${fields[17]}"
            elif [[ ${fields[17]} == UP* ]]; then
              others=$((others + 1))
            fi
          done <<<"$stats"
          echo "others up: $others of $all servers"
        env: &server
          <<: *backend
          SERVER: ${{ item }}
        timeout: 1m
        capture:
          others: {type: integer, pattern: '^others up: ([0-9]+)'}
          all: {type: integer, pattern: 'of ([0-9]+) servers$'}
        expect: {matches: '^status: UP', when: steps.room.others * 2 >= steps.room.all}

      - id: drain
        title: Send ${{ item }} no new sessions
        body: This approval also covers the restart of ${{ params.service }} there, and its return.
        host: ${{ params.balancer }}
        risk: reversible
        capabilities: *asking
        requires_approval: true
        shell: |
          socat - "UNIX-CONNECT:$SOCKET" <<<"set server $BACKEND/$SERVER state drain"
        env: *server
        idempotent: true
        timeout: 1m
        expect: &silent {stdout: ''}
        undo: hand_back

      - id: idle
        title: Its sessions have ended
        host: ${{ params.balancer }}
        risk: read-only
        capabilities: &waiting ['ssh:*', cli:socat, cli:sleep]
        shell: |
          while :; do
            stats=$(socat - "UNIX-CONNECT:$SOCKET" <<<"show stat $BACKEND 4 -1")
            while IFS=, read -r _ name queued _ sessions _; do
              if [[ $name == "$SERVER" ]]; then left="$sessions, and $queued queued"; fi
            done <<<"$stats"
            if [[ $left == '0, and 0 queued' ]] || [ "$SECONDS" -ge "$WAIT" ]; then break; fi
            sleep 0.2
          done
          echo "sessions: $left"
        env: &patient
          <<: *server
          WAIT: ${{ params.wait }}
        timeout: 20m
        expect: {stdout: 'sessions: 0, and 0 queued'}

      - id: close
        title: Keep out the sticky sessions too, which a drained server still gets
        host: ${{ params.balancer }}
        risk: reversible
        capabilities: *asking
        shell: |
          socat - "UNIX-CONNECT:$SOCKET" <<<"set server $BACKEND/$SERVER state maint"
        env: *server
        idempotent: true
        timeout: 1m
        expect: *silent
        undo: hand_back

      - id: restart
        title: Restart ${{ params.service }} on ${{ item }}
        host: ${{ item }}
        risk: reversible
        capabilities: ['ssh:*', cli:systemctl:restart, cli:sudo]
        shell: |
          if ((EUID == 0)); then
            systemctl restart -- "$SERVICE"
          else
            sudo -n systemctl restart -- "$SERVICE"
          fi
        env:
          SERVICE: ${{ params.service }}
        idempotent: true

      # HAProxy takes a server that leaves maintenance to be healthy, unless it is told otherwise.
      - id: readmit
        title: Let HAProxy use it as soon as its health check passes
        host: ${{ params.balancer }}
        risk: reversible
        capabilities: *asking
        shell: |
          socat - "UNIX-CONNECT:$SOCKET" <<<"set server $BACKEND/$SERVER state drain; set server $BACKEND/$SERVER health down"
          socat - "UNIX-CONNECT:$SOCKET" <<<"set server $BACKEND/$SERVER state ready"
        env: *server
        idempotent: true
        timeout: 1m
        expect: *silent

      - id: healthy
        title: Its health check passes
        host: ${{ params.balancer }}
        risk: read-only
        capabilities: *waiting
        shell: |
          while :; do
            stats=$(socat - "UNIX-CONNECT:$SOCKET" <<<"show stat $BACKEND 4 -1")
            while IFS=, read -ra fields; do
              if [[ ${fields[1]:-} == "$SERVER" ]]; then status=${fields[17]} check=${fields[36]}; fi
            done <<<"$stats"
            if [[ $status == UP ]] || [ "$SECONDS" -ge "$WAIT" ]; then break; fi
            sleep 0.2
          done
          echo "status: $status ($check)"
        env: *patient
        timeout: 20m
        expect: {matches: '^status: UP \('}

      - id: hand_back
        title: Leave ${{ item }} to its health check again, if it is still held out
        host: ${{ params.balancer }}
        risk: reversible
        capabilities: *asking
        shell: |
          stats=$(socat - "UNIX-CONNECT:$SOCKET" <<<"show stat $BACKEND 4 -1")
          while IFS=, read -ra fields; do
            if [[ ${fields[1]:-} == "$SERVER" ]]; then status=${fields[17]}; fi
          done <<<"$stats"
          if [[ $status == MAINT* ]]; then
            socat - "UNIX-CONNECT:$SOCKET" <<<"set server $BACKEND/$SERVER state drain; set server $BACKEND/$SERVER health down"
          fi
          socat - "UNIX-CONNECT:$SOCKET" <<<"set server $BACKEND/$SERVER state ready"
        env: *server
        idempotent: true
        timeout: 1m
        expect: *silent

  - id: done
    end: success
    body: Each server has been restarted, and passes its health check.

  - id: stopped
    end: failed
    body: >-
      No later wave was started. A server that fails its health check gets no requests until it
      passes: look at `journalctl -u ${{ params.service }}` there.

  - id: not_all_up
    end: escalated
    body: >-
      Nothing was changed. Leave out each host above that is not UP, or mend it first. One that says
      "no check" needs `check` on its server line.

  - id: unreadable
    end: escalated
    body: >-
      HAProxy could not be asked, and nothing was changed. ${{ params.balancer }} needs socat, and
      an account that may write to ${{ params.socket }}.
