schema: 1
version: 1.1.0
rehearsals:
  - name: the new file works
    params: &params {candidate: new.conf, target: /etc/nginx/site.conf, url: 'http://localhost/'}
    script:
      - &running {step: inspect, stdout: ["nginx: master process nginx", included as /etc/nginx/site.conf]}
      - &differs {step: compare, stdout: [
          "old: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
          "new: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"]}
      - {step: install, gate: approve}
      - *running
      - *differs
      - {step: install}
      - {step: test}
      - {step: reload}
      - {step: verify, stdout: "status: 200"}
    outcome: success
    at: done

  - name: nginx is not running
    params: *params
    script:
      - {step: inspect, exit: 1}
    outcome: escalated
    at: not_ready

  - name: nginx does not read the target
    params: *params
    script:
      - {step: inspect, stdout: "nginx: master process nginx"}
    outcome: escalated
    at: not_included

  - name: the candidate is missing
    params: *params
    script:
      - *running
      - {step: compare, exit: 1}
    outcome: escalated
    at: not_ready

  - name: the files are the same
    params: *params
    script:
      - *running
      - {step: compare, stdout: [
          "old: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
          "new: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"]}
    outcome: escalated
    at: no_change

  - name: the copy fails
    params: *params
    script:
      - *running
      - *differs
      - {step: install, gate: approve}
      - *running
      - *differs
      - {step: install, exit: 1}
    outcome: escalated
    at: not_installed

  - name: the new file fails the test
    params: *params
    script:
      - *running
      - *differs
      - {step: install, gate: approve}
      - *running
      - *differs
      - {step: install}
      - {step: test, exit: 1}
      - {step: roll_back/restore, command: /previous}
      - {step: roll_back/reload_old}
      - {step: roll_back/verify_old, stdout: "status: 200"}
    outcome: failed
    at: rejected
    undoable: []

  - name: the page breaks
    params: *params
    script:
      - *running
      - *differs
      - {step: install, gate: approve}
      - *running
      - *differs
      - {step: install}
      - {step: test}
      - {step: reload}
      - {step: verify, stdout: "status: 502", times: 3}
      - {step: roll_back/restore, command: /previous}
      - {step: roll_back/reload_old}
      - {step: roll_back/verify_old, stdout: "status: 200"}
    outcome: failed
    at: not_working
    undoable: []

  - name: the reload fails, and someone has changed the file
    params: *params
    script:
      - *running
      - *differs
      - {step: install, gate: approve}
      - *running
      - *differs
      - {step: install}
      - {step: test}
      - {step: reload, exit: 1}
      - {step: roll_back/restore, exit: 1}
    outcome: failed
    at: not_working
    undoable: [install]
