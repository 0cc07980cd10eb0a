schema: 1
rehearsals:
  - name: it is running
    params: {unit: web.service}
    script:
      - {step: state, stdout: "LoadState=loaded\nActiveState=active\nSubState=running\nResult=success\nExecMainStatus=0\nNRestarts=0"}
      - {step: journal}
    outcome: success
    at: healthy

  - name: it is between two crashes
    params: {unit: web.service}
    script:
      - {step: state, stdout: "LoadState=loaded\nActiveState=active\nSubState=running\nResult=success\nExecMainStatus=0\nNRestarts=7"}
      - {step: journal}
    outcome: escalated
    at: restarted

  - name: it is masked
    params: {unit: web.service}
    script:
      - {step: state, stdout: "LoadState=masked\nActiveState=inactive\nSubState=dead\nResult=success\nExecMainStatus=0\nNRestarts=0"}
      - {step: journal}
    outcome: escalated
    at: not_loaded

  - name: it outgrows its limit
    params: {unit: web.service}
    script:
      - {step: state, stdout: "LoadState=loaded\nActiveState=failed\nSubState=failed\nResult=oom-kill\nExecMainStatus=9\nNRestarts=0"}
      - {step: journal}
    outcome: escalated
    at: out_of_memory

  - name: it hangs at its start
    params: {unit: web.service}
    script:
      - {step: state, stdout: "LoadState=loaded\nActiveState=failed\nSubState=failed\nResult=timeout\nExecMainStatus=15\nNRestarts=0"}
      - {step: journal}
    outcome: escalated
    at: timed_out

  - name: it dumps core
    params: {unit: web.service}
    script:
      - {step: state, stdout: "LoadState=loaded\nActiveState=failed\nSubState=failed\nResult=core-dump\nExecMainStatus=11\nNRestarts=0"}
      - {step: journal}
    outcome: escalated
    at: killed

  - name: its program is missing
    params: {unit: web.service}
    script:
      - {step: state, stdout: "LoadState=loaded\nActiveState=failed\nSubState=failed\nResult=exit-code\nExecMainStatus=203\nNRestarts=0"}
      - {step: journal}
    outcome: escalated
    at: not_started

  - name: it was stopped
    params: {unit: web.service}
    script:
      - {step: state, stdout: "LoadState=loaded\nActiveState=inactive\nSubState=dead\nResult=success\nExecMainStatus=0\nNRestarts=0"}
      - {step: journal}
    outcome: escalated
    at: not_running

  - name: it exits, and the journal is forbidden
    params: {unit: web.service}
    script:
      - {step: state, stdout: "LoadState=loaded\nActiveState=failed\nSubState=failed\nResult=exit-code\nExecMainStatus=1\nNRestarts=5"}
      - {step: journal, exit: 1}
    outcome: escalated
    at: crashed

  - name: there is no systemd
    params: {unit: web.service}
    script:
      - {step: state, exit: 1}
    outcome: failed
    at: unreadable
