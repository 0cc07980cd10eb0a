schema: 1
rehearsals:
  - name: every container is well
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause none, container none, exit none'}
      - {step: events}
    outcome: success
    at: healthy

  - name: it was evicted
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause removed, container web, exit 137'}
      - {step: events}
    outcome: escalated
    at: removed

  - name: no node has room
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause unscheduled, container none, exit none'}
      - {step: events}
    outcome: escalated
    at: unscheduled

  - name: the tag does not exist
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause image, container web, exit none'}
      - {step: events}
    outcome: escalated
    at: no_image

  - name: a Secret is missing
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause configuration, container web, exit none'}
      - {step: events}
    outcome: escalated
    at: not_created

  - name: the command is missing
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause command, container web, exit 128'}
      - {step: events}
    outcome: escalated
    at: no_command

  - name: the readiness probe fails, and events are forbidden
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause unready, container web, exit none'}
      - {step: events, exit: 1}
    outcome: escalated
    at: unready

  - name: it outgrows its limit
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause memory, container web, exit 137'}
      - {step: events}
      - {step: last_log}
    outcome: escalated
    at: out_of_memory

  - name: the liveness probe fails
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause crash, container web, exit 137'}
      - {step: events}
      - {step: last_log}
    outcome: escalated
    at: killed

  - name: it exits, and its log is gone
    params: {pod: web-0}
    script:
      - {step: inspect, stdout: 'cause crash, container web, exit 1'}
      - {step: events}
      - {step: last_log, exit: 1}
    outcome: escalated
    at: crashed

  - name: the pod has been replaced
    params: {pod: web-0}
    script:
      - {step: inspect, exit: 1}
    outcome: failed
    at: unreadable
