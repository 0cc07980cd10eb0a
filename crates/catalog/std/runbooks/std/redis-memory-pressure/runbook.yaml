schema: 1
publisher: std
slug: redis-memory-pressure
version: 1.1.1
title: Give a full Redis server room to take writes
summary: >-
  For "OOM command not allowed when used memory > 'maxmemory'", or keys being evicted.
  Compares the memory in use with maxmemory, and shows the largest keys. Given a new limit that is
  both enough and safe for the host, it sets that once a person has approved it. It deletes no key.
  A password comes from REDISCLI_AUTH. Tested against one Redis 7.0.15 server, without TLS.
tags: [redis, memory, maxmemory, oom, eviction]
alerts:
  - RedisOutOfConfiguredMaxmemory
  - RedisOutOfSystemMemory
  - RedisOutOfMemory
  - RedisKeyEviction

params:
  url:
    type: string
    pattern: '^rediss?://[A-Za-z0-9_.:\[\]-]+$'
    description: The server, as redis://host:port, or rediss:// for TLS.
  threshold:
    type: integer
    pattern: '^([1-9][0-9]?|100)$'
    default: 90
    description: The percentage of maxmemory in use that counts as pressure.
  new_limit_mb:
    type: integer
    pattern: '^[0-9]{1,7}$'
    default: 0
    description: The maxmemory to set, in MiB. With 0, the run only diagnoses.

lock: redis-memory/${{ params.url }}

steps:
  - id: measure
    title: How much memory is in use
    risk: read-only
    capabilities: [cli:redis-cli:info]
    # Without -e, an error from the server is printed and the exit code is 0.
    run: &info [redis-cli, -e, -u, '${{ params.url }}', info, memory]
    timeout: 30s
    capture:
      used: &used {type: integer, pattern: '^used_memory:([0-9]+)'}
      limit: &limit {type: integer, pattern: '^maxmemory:([0-9]+)'}
      host: {type: integer, pattern: '^total_system_memory:([0-9]+)', default: 0}
      policy: {type: string, pattern: '^maxmemory_policy:([a-z-]+)'}
    on_failure: unreachable

  - id: assess
    title: Is it near its limit?
    choose:
      - {label: It has no limit, when: steps.measure.limit == 0, next: unlimited}
      - label: There is room
        when: steps.measure.used * 100 < steps.measure.limit * params.threshold
        next: healthy
      - {label: Memory is short, next: largest}

  - id: largest
    title: The largest keys
    risk: read-only
    capabilities: [cli:redis-cli]
    run: [redis-cli, -u, '${{ params.url }}', --memkeys, -i, '0.01']
    # A scan that is cut short has still shown the largest so far.
    timeout: 1m
    on_failure: weigh

  - id: weigh
    title: Would the new limit do?
    choose:
      - {label: None was given, when: params.new_limit_mb == 0, next: short_of_memory}
      - label: It is not enough
        when: steps.measure.used * 100 >= params.new_limit_mb * 1048576 * params.threshold
        next: not_enough
      - label: It is over half of the host's memory
        when: params.new_limit_mb * 1048576 * 2 > steps.measure.host
        next: too_much
      - {label: It would, next: unchanged}

  - id: unchanged
    title: Nobody else has changed the limit
    risk: read-only
    capabilities: [cli:redis-cli:config:get]
    run: [redis-cli, -e, -u, '${{ params.url }}', config, get, maxmemory]
    timeout: 30s
    capture:
      limit: {type: integer, pattern: '^([0-9]+)$'}
    expect: {when: steps.unchanged.limit == steps.measure.limit}
    on_unmet: changed
    on_failure: not_raised

  - id: raise
    title: Raise maxmemory to ${{ params.new_limit_mb }} MiB
    body: >-
      Redis reports the host's memory, and not a container's. If it runs in one, check that the
      container may use twice this much. Replicas keep their own limits.
    risk: reversible
    capabilities: [cli:redis-cli:config:set]
    requires_approval: true
    recheck: [unchanged]
    run: [redis-cli, -e, -u, '${{ params.url }}', config, set, maxmemory, '${{ params.new_limit_mb }}mb']
    idempotent: true
    timeout: 30s
    expect: {stdout: OK}
    undo: lower
    on_failure: not_raised

  - id: verify
    title: There is room under the new limit
    risk: read-only
    capabilities: [cli:redis-cli:info]
    run: *info
    timeout: 30s
    capture: {used: *used, limit: *limit}
    expect:
      when: >-
        steps.verify.limit == params.new_limit_mb * 1048576
        && steps.verify.used * 100 < steps.verify.limit * params.threshold
    on_failure: not_recovered

  - id: done
    end: success
    body: >-
      There is room again. The limit was ${{ steps.measure.limit }} bytes, and a restart brings that
      back unless you change the server's configuration too.

  - id: healthy
    end: success
    body: Less than ${{ params.threshold }}% of maxmemory is in use. Nothing was changed.

  - id: unlimited
    end: escalated
    body: >-
      The server uses ${{ steps.measure.used }} bytes and has no maxmemory, so it grows until the kernel
      kills it. Agree a limit and an eviction policy with its owner.

  - id: short_of_memory
    end: escalated
    body: >-
      ${{ steps.measure.used }} of ${{ steps.measure.limit }} bytes are in use, and the policy is
      ${{ steps.measure.policy }}. That is normal for a cache that evicts. If writes are refused, show
      the largest keys to their owner, or run this again with `new_limit_mb`.

  - id: not_enough
    end: escalated
    body: >-
      ${{ steps.measure.used }} bytes would still be ${{ params.threshold }}% of the new limit or more.
      Nothing was changed.

  - id: too_much
    end: escalated
    body: >-
      Saving forks the server, which can double its memory, and the host reports only
      ${{ steps.measure.host }} bytes. Nothing was changed. It needs a larger host or less data.

  - id: changed
    end: escalated
    body: Someone else has just changed maxmemory, so it was left alone. Find out who is working on it.

  - id: not_raised
    end: escalated
    body: The limit is not known to be raised. Managed services and ACLs often forbid CONFIG.

  - id: not_recovered
    end: escalated
    body: The limit was raised, but no room was seen under it. Find the client that is filling it.

  - id: unreachable
    end: escalated
    body: The server could not be asked, and nothing was changed. Check `url` and REDISCLI_AUTH.

  - id: lower
    title: Put maxmemory back to ${{ steps.measure.limit }} bytes
    steps:
      # Over its limit, a server evicts keys or refuses writes.
      - id: fits
        title: The data fits under the old limit, and nobody has set another
        risk: read-only
        capabilities: [cli:redis-cli:info]
        run: *info
        timeout: 30s
        capture: {used: *used, limit: *limit}
        expect:
          when: steps.fits.used < steps.measure.limit && steps.fits.limit == params.new_limit_mb * 1048576

      - id: set
        title: Set the old limit
        risk: reversible
        capabilities: [cli:redis-cli:config:set]
        run: [redis-cli, -e, -u, '${{ params.url }}', config, set, maxmemory, '${{ steps.measure.limit }}']
        idempotent: true
        timeout: 30s
        expect: {stdout: OK}
