schema: 1
publisher: std
slug: systemd-failed-unit-triage
version: 1.0.0
title: Find out why a systemd unit has failed
summary: >-
  For a service that crashed, whose job failed because its control process exited with an error code,
  or whose start request repeated too quickly. Shows its
  state, its main process's exit status and the end of its journal, and names the kind of cause. It
  changes nothing. Tested against a user manager of systemd 252, which had no journal and no cgroups.
tags: [systemd, systemctl, service, daemon, linux, triage]
alerts:
  - NodeSystemdServiceFailed
  - NodeSystemdServiceCrashlooping
  - HostSystemdServiceCrashed
  - SystemdUnitFailed

params:
  unit:
    type: string
    pattern: '^[A-Za-z0-9_][A-Za-z0-9:_.@\\-]{0,254}$'
    description: The unit's name, such as nginx.service.
  manager:
    type: enum
    values: [system, user]
    default: system
    description: Whose unit it is.

steps:
  - id: state
    title: The state of the unit
    risk: read-only
    capabilities: [cli:systemctl:show]
    run:
      - systemctl
      - show
      - --${{ params.manager }}
      - --property=LoadState,ActiveState,SubState,Result,ExecMainStatus,NRestarts,StateChangeTimestamp,FragmentPath
      - --
      - ${{ params.unit }}
    timeout: 30s
    capture:
      load: {type: string, pattern: '^LoadState=(.+)$'}
      active: {type: string, pattern: '^ActiveState=(.+)$'}
      detail: {type: string, pattern: '^SubState=(.+)$'}
      # Only some kinds of unit have these.
      result: {type: string, pattern: '^Result=(.+)$', default: success}
      status: {type: integer, pattern: '^ExecMainStatus=([0-9]+)$', default: 0}
      restarts: {type: integer, pattern: '^NRestarts=([0-9]+)$', default: 0}
    on_failure: unreadable

  - id: journal
    title: The end of its journal
    risk: read-only
    capabilities: [cli:journalctl]
    run: [journalctl, --unit, '${{ params.unit }}', --user-unit, '${{ params.unit }}', --lines=60, --no-pager]
    timeout: 1m
    on_failure: assess

  - id: assess
    title: What went wrong?
    choose:
      - {label: It cannot be loaded, when: steps.state.load != 'loaded', next: not_loaded}
      - {label: It is running, when: steps.state.active == 'active' && steps.state.restarts == 0, next: healthy}
      - {label: It is running but has been restarted, when: steps.state.active == 'active', next: restarted}
      - {label: It ran out of memory, when: steps.state.result == 'oom-kill', next: out_of_memory}
      - {label: It did not answer in time, when: "steps.state.result in ['timeout', 'watchdog']", next: timed_out}
      - {label: A signal ended it, when: "steps.state.result in ['signal', 'core-dump']", next: killed}
      # systemd.exec(5) keeps these for what fails before the program runs.
      - {label: Its program never ran, when: steps.state.status >= 200 && steps.state.status <= 245, next: not_started}
      - {label: Nothing has failed, when: steps.state.result == 'success', next: not_running}
      - {label: It failed in another way, next: crashed}

  - id: healthy
    end: success
    body: ${{ params.unit }} is active, and has not restarted by itself.

  - id: restarted
    end: escalated
    body: ${{ params.unit }} is active now, after ${{ steps.state.restarts }} automatic restarts. Its journal says when, and why.

  - id: not_loaded
    end: escalated
    body: ${{ params.unit }} is ${{ steps.state.load }}. Check its name and its file, and whether somebody masked it on purpose.

  - id: out_of_memory
    end: escalated
    body: ${{ params.unit }} was killed for lack of memory. Check its MemoryMax, and what else the machine runs.

  - id: timed_out
    end: escalated
    body: ${{ params.unit }} did not start, stop or answer its watchdog in time. Look in its journal for what it was waiting for.

  - id: killed
    end: escalated
    body: A signal ended ${{ params.unit }}. If it dumped core, `coredumpctl info` has the stack.

  - id: not_started
    end: escalated
    body: >-
      ${{ params.unit }} exited with ${{ steps.state.status }}, which systemd uses when it cannot start the
      program: 203 for a bad ExecStart, 200 for a bad WorkingDirectory, 217 for a bad User.

  - id: not_running
    end: escalated
    body: ${{ params.unit }} is ${{ steps.state.active }} (${{ steps.state.detail }}), and records no failure. It may have been stopped, or need a unit that failed.

  - id: crashed
    end: escalated
    body: >-
      ${{ params.unit }} failed with ${{ steps.state.result }} after ${{ steps.state.restarts }} restarts, and its journal should say why.
      If ExecMainStatus above is 0, it was not the main process that failed. Once that is mended, `systemctl reset-failed` lets it be started again.

  - id: unreadable
    end: failed
    body: systemd could not be asked about ${{ params.unit }}.
