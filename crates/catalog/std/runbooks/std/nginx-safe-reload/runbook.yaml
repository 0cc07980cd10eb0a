schema: 1
publisher: std
slug: nginx-safe-reload
version: 1.1.0
title: Change an nginx configuration file, and roll back if it goes wrong
summary: >-
  Replaces one configuration file once a person has approved the difference, tests it, reloads nginx
  and asks it for a page. If any of that fails, or the run is aborted, it puts the old file back. Run
  it on the server, as the account that runs nginx's master.
  Tested against nginx 1.22.1 on Debian 12.
tags: [nginx, http, configuration]

params:
  candidate:
    type: string
    pattern: &path '^[A-Za-z0-9_./][A-Za-z0-9_./@+ -]*$'
    description: The new file, outside the folders that nginx includes.
  target:
    type: string
    pattern: *path
    description: The file that it replaces, such as /etc/nginx/sites-available/shop.
  url:
    type: string
    pattern: '^https?://[!-~]+$'
    description: A page on this nginx that must answer with 2xx afterwards.
  text:
    type: string
    default: ''
    description: Text that the page must hold afterwards.
  config:
    type: string
    pattern: &absolute '^/[A-Za-z0-9_./@+ -]+$'
    default: /etc/nginx/nginx.conf
    description: The main configuration file.
  pid_file:
    type: string
    pattern: *absolute
    default: /run/nginx.pid
    description: The file that its pid directive names.
  wait:
    type: integer
    pattern: '^[1-9][0-9]?$'
    default: 30
    description: Seconds that a reload may take, below 100.

lock: nginx/${{ params.config }}
auto_undo: true

steps:
  - id: inspect
    title: nginx is running, and reads the target as part of a valid configuration
    risk: read-only
    capabilities: [cli:nginx, cli:ps]
    shell: |
      set -euo pipefail
      read -r master <"$PID_FILE"
      ps -o args= --pid="$master"
      dump=$(nginx -T -c "$CONFIG")
      while IFS= read -r line; do
        if [[ $line =~ ^'# configuration file '(.+):$ && ${BASH_REMATCH[1]} -ef $TARGET ]]; then
          echo "included as ${BASH_REMATCH[1]}"
        fi
      done <<<"$dump"
    env:
      <<: &server
        CONFIG: ${{ params.config }}
        PID_FILE: ${{ params.pid_file }}
      TARGET: ${{ params.target }}
    timeout: 1m
    expect: {matches: '^nginx: master process(?s:.*)^included as '}
    on_unmet: not_included
    on_failure: not_ready

  - id: compare
    title: The change
    risk: read-only
    capabilities: [cli:diff, cli:sha256sum]
    shell: |
      set -euo pipefail
      old=$(sha256sum <"$TARGET")
      new=$(sha256sum <"$CANDIDATE")
      echo "old: ${old%% *}"
      echo "new: ${new%% *}"
      diff -u -- "$TARGET" "$CANDIDATE" || [[ $? == 1 ]]
    env: &files
      TARGET: ${{ params.target }}
      CANDIDATE: ${{ params.candidate }}
    capture:
      old: {type: string, pattern: '^old: ([0-9a-f]{64})$'}
      new: {type: string, pattern: '^new: ([0-9a-f]{64})$'}
    expect: {when: steps.compare.old != steps.compare.new}
    on_unmet: no_change
    on_failure: not_ready

  - id: install
    title: Install the new file, keeping the old one as ${{ run.dir }}/previous
    body: >-
      This approval also covers the reload. If the test, the reload or the page fails, the old file
      is put back without another question.
    risk: reversible
    capabilities: [cli:cp, cli:sha256sum]
    requires_approval: true
    recheck: [inspect, compare]
    shell: |
      set -euo pipefail
      cp -- "$CANDIDATE" "$KEPT/approved"
      [[ $(sha256sum <"$KEPT/approved") == "$NEW "* && $(sha256sum <"$TARGET") == "$OLD "* ]]
      cp -- "$TARGET" "$KEPT/previous"
      # Copying onto the file keeps its owner, its mode and any link to it.
      cp -- "$KEPT/approved" "$TARGET"
    env: &installing
      <<: *files
      KEPT: ${{ run.dir }}
      OLD: ${{ steps.compare.old }}
      NEW: ${{ steps.compare.new }}
    timeout: 1m
    undo: roll_back
    on_failure: not_installed

  - id: test
    title: nginx accepts the new file
    risk: read-only
    capabilities: [cli:nginx]
    run: [nginx, -t, -c, '${{ params.config }}']
    timeout: 1m
    on_failure: rejected

  - id: reload
    title: Reload, and see new workers take over
    risk: reversible
    capabilities: [cli:nginx, cli:ps, cli:sleep]
    shell: &reload |
      set -euo pipefail
      read -r master <"$PID_FILE"
      serving() {
        ps -o pid=,args= --ppid="$master" | while read -r pid title; do
          if [[ $title == 'nginx: worker process' ]]; then echo "$pid"; fi
        done
      }
      before=$(serving)
      # This exits with 0 even if the master then refuses the file, as for a port that is taken.
      nginx -c "$CONFIG" -s reload
      while [ "$SECONDS" -le "$WAIT" ]; do
        sleep 0.2
        now=$(serving) stale=''
        for pid in $before; do
          if [[ $'\n'$now$'\n' == *$'\n'$pid$'\n'* ]]; then stale=yes; fi
        done
        if [[ $now && ! $stale ]]; then echo 'new workers have taken over'; exit; fi
      done
      echo 'the old workers are still serving: see the error log' >&2
      exit 1
    env: &reloading
      <<: *server
      WAIT: ${{ params.wait }}
    idempotent: true
    timeout: 2m
    on_failure: not_working

  - id: verify
    title: The page is served
    risk: read-only
    capabilities: [cli:curl]
    shell: &fetch |
      set -euo pipefail
      page=$(curl -q -sS --globoff --max-time 10 --write-out '\n%{http_code}' --url "$URL")
      echo "status: ${page##*$'\n'}"
      if [[ ${page%$'\n'*} != *"$TEXT"* ]]; then echo 'the text is missing'; fi
    env:
      URL: ${{ params.url }}
      TEXT: ${{ params.text }}
    expect: &served {matches: '^status: 2[0-9]{2}$', not_matches: '^the text is missing$'}
    retry: {max_attempts: 3, delay: 1s}
    on_failure: not_working

  - id: done
    end: success
    body: nginx serves ${{ params.url }} with the new file. The old one is ${{ run.dir }}/previous.

  - id: rejected
    end: failed
    body: The new file failed nginx's test, and was never loaded.

  - id: not_working
    end: failed
    body: The new file did not work. nginx's error log may say why.

  - id: no_change
    end: escalated
    body: >-
      The candidate is the same as the target, so nothing was installed or reloaded. If the target
      was edited in place, there is no old file to roll back to.

  - id: not_included
    end: escalated
    body: >-
      Nothing was changed. Either ${{ params.pid_file }} does not name nginx's master, or
      ${{ params.config }} does not include ${{ params.target }}.

  - id: not_ready
    end: escalated
    body: >-
      Nothing was changed. nginx must be running, both files must be readable, and the present
      configuration must pass `nginx -t`, or there would be nothing safe to roll back to.

  - id: not_installed
    end: escalated
    body: >-
      The file was not installed whole, and nginx was not reloaded. If ${{ run.dir }}/previous
      exists, compare it with ${{ params.target }} before anything reloads nginx.

  - id: roll_back
    title: Go back to ${{ run.dir }}/previous
    steps:
      - id: restore
        title: Put the old file back, unless someone has changed the target since
        risk: reversible
        capabilities: [cli:cp, cli:sha256sum]
        shell: |
          now=$(sha256sum <"$TARGET")
          if [[ $now == "$NEW "* ]]; then
            cp -- "$KEPT/previous" "$TARGET"
          elif [[ $now != "$OLD "* ]]; then
            echo "$TARGET is neither the old file nor the new: compare it with $KEPT/previous" >&2
            exit 1
          fi
        env: *installing
        idempotent: true
        timeout: 1m

      - id: reload_old
        title: Reload with the old file
        risk: reversible
        capabilities: [cli:nginx, cli:ps, cli:sleep]
        shell: *reload
        env: *reloading
        idempotent: true
        timeout: 2m

      - id: verify_old
        title: The page is served again
        risk: read-only
        capabilities: [cli:curl]
        shell: *fetch
        env:
          URL: ${{ params.url }}
          TEXT: ''
        expect: *served
        retry: {max_attempts: 3, delay: 1s}
