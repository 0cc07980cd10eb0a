schema: 1
publisher: std
slug: etcd-quota-alarm
version: 1.0.2
title: Clear etcd's NOSPACE alarm
summary: >-
  For "mvcc: database space exceeded", or a database near its quota.
  Saves a snapshot, compacts the history, defragments one member at a time with the leader last, and
  disarms the alarm only if every member is then well under its quota. It stops if a member does not
  answer or is a learner. Certificates come from the ETCDCTL_* variables. Tested against a three-member
  etcd 3.4.23 cluster, without TLS.
tags: [etcd, kubernetes, disk, defragment, compact]
alerts:
  - etcdDatabaseQuotaLowSpace
  - etcdBackendQuotaLowSpace
  - etcdExcessiveDatabaseGrowth
  - etcdDatabaseHighFragmentationRatio

params:
  endpoint:
    type: string
    pattern: '^(https?|unixs?)://[A-Za-z0-9_.:/\[\]-]+$'
    description: The client URL of one voting member. The others are found through it.
  snapshot:
    type: string
    pattern: '^[A-Za-z0-9_./][A-Za-z0-9_./ -]*$'
    description: A new file for the snapshot. It will hold every secret that the cluster does.
  quota_mb:
    type: integer
    pattern: '^[1-9][0-9]{0,5}$'
    default: 2048
    description: The members' --quota-backend-bytes, in MiB. The default is etcd's own.

lock: etcd-maintenance

steps:
  - id: alarms
    title: NOSPACE is the only alarm
    risk: read-only
    capabilities: [cli:etcdctl:alarm:list]
    run: [etcdctl, alarm, list]
    # etcdctl refuses --endpoints when the operator has set this variable too.
    env: &endpoint {ETCDCTL_ENDPOINTS: '${{ params.endpoint }}'}
    timeout: 1m
    capture:
      raised: {type: list, default: []}
    expect: {matches: 'alarm:NOSPACE', not_matches: 'alarm:[^N]'}
    on_unmet: why_not
    on_failure: unhealthy

  - id: cluster
    title: Every member answers, votes, and follows one leader
    risk: read-only
    capabilities: [cli:etcdctl:endpoint:status, cli:jq]
    # From 3.5, `endpoint health` fails for as long as any alarm is raised.
    shell: |
      set -euo pipefail
      etcdctl endpoint status --cluster -w json | jq -r '
        (.[] | "\(.Endpoint) holds \(.Status.dbSize / 1048576 | ceil) MiB"),
        "learners: \(map(select(.Status.isLearner)) | length)",
        "leaders: \(map(.Status.leader // 0) | unique | if any(. == 0) then 0 else length end)"'
    env: *endpoint
    timeout: 1m
    capture:
      learners: {type: integer, pattern: '^learners: ([0-9]+)$'}
    expect: {matches: '^leaders: 1$', when: steps.cluster.learners == 0}
    on_unmet: why_unfit
    on_failure: unhealthy

  - id: members
    title: The members, with the leader last
    risk: read-only
    capabilities: [cli:etcdctl:endpoint:status, cli:jq]
    shell: |
      set -euo pipefail
      etcdctl endpoint status --cluster -w json | jq -r '
        unique_by(.Status.header.member_id) | sort_by(.Status.header.member_id == .Status.leader)
        | .[].Endpoint'
    env: *endpoint
    timeout: 1m
    capture:
      urls: {type: list, pattern: '^[a-z]+://[A-Za-z0-9_.:/\[\]-]+$'}
    on_failure: unhealthy

  # Read before the snapshot, which therefore holds all that the compaction discards.
  - id: revision
    title: The current revision
    risk: read-only
    capabilities: [cli:etcdctl:get]
    run: [etcdctl, get, health, --keys-only, -w, json]
    env: *endpoint
    timeout: 1m
    capture:
      number: {type: integer, select: /header/revision}
    on_failure: unhealthy

  - id: unused
    title: The snapshot would replace no file
    risk: read-only
    shell: '[[ ! -e $FILE ]]'
    env: {FILE: '${{ params.snapshot }}'}
    on_failure: no_snapshot

  - id: snapshot
    title: Save a snapshot
    risk: reversible
    capabilities: [cli:etcdctl:snapshot:save]
    requires_approval: true
    recheck: [cluster, unused]
    run: [etcdctl, snapshot, save, '${{ params.snapshot }}']
    env: *endpoint
    idempotent: true
    on_failure: no_snapshot

  - id: compact
    title: Discard the history before revision ${{ steps.revision.number }}
    body: Every key keeps its current value. A watcher that is further behind has to list again.
    risk: irreversible
    capabilities: [cli:etcdctl:compaction]
    requires_approval: true
    recheck: [alarms, cluster]
    shell: |
      said=$(etcdctl --command-timeout=9m compaction --physical "$REVISION" 2>&1) && status=0 || status=1
      echo "$said"
      # Kubernetes, or an earlier run, may have compacted this far already.
      [[ $status == 0 || $said == *'required revision has been compacted'* ]]
    env:
      <<: *endpoint
      REVISION: ${{ steps.revision.number }}
    idempotent: true
    on_failure: not_reclaimed

  - id: defragment
    title: Defragment each member in turn
    body: >-
      A member serves nothing while its file is rewritten, and needs free disk for a second copy.
      Every member must serve a read through the quorum before and after each turn.
    risk: reversible
    capabilities: [cli:etcdctl:defrag, cli:etcdctl:get]
    requires_approval: true
    recheck: [alarms, cluster]
    for_each: ${{ steps.members.urls }}
    shell: |
      set -euo pipefail
      for moment in before after; do
        while read -r url; do
          ETCDCTL_ENDPOINTS=$url etcdctl --command-timeout=30s get health --keys-only >/dev/null
        done <<<"$MEMBERS"
        if [[ $moment == before ]]; then etcdctl --command-timeout=10m defrag; fi
      done
    env:
      ETCDCTL_ENDPOINTS: ${{ item }}
      MEMBERS: ${{ steps.members.urls }}
    idempotent: true
    timeout: 1h
    on_failure: not_reclaimed

  - id: shrunk
    title: Every member is under 80% of the quota
    risk: read-only
    capabilities: [cli:etcdctl:endpoint:status, cli:jq]
    shell: |
      set -euo pipefail
      etcdctl endpoint status --cluster -w json | jq -r '"largest: \(map(.Status.dbSize) | max) bytes"'
    env: *endpoint
    timeout: 1m
    capture:
      bytes: {type: integer, pattern: '^largest: ([0-9]+) bytes$'}
    expect: {when: steps.shrunk.bytes * 100 < params.quota_mb * 1048576 * 80}
    on_unmet: still_full
    on_failure: unhealthy

  - id: disarm
    title: Disarm the alarm, and try a write
    body: The write is a lease of five seconds, which counts against the quota and touches no key.
    risk: reversible
    capabilities: [cli:etcdctl:alarm:disarm, cli:etcdctl:lease:grant]
    requires_approval: true
    # This disarms every alarm, so none but NOSPACE may have been raised meanwhile.
    recheck: [alarms, shrunk]
    shell: etcdctl alarm disarm && etcdctl lease grant 5
    env: *endpoint
    idempotent: true
    timeout: 1m
    on_failure: not_recovered

  - id: verify
    title: Every member is healthy, with no alarm
    risk: read-only
    capabilities: [cli:etcdctl:endpoint:health, cli:etcdctl:alarm:list]
    shell: etcdctl endpoint health --cluster >&2 && etcdctl alarm list
    env: *endpoint
    timeout: 1m
    expect: {stdout: ''}
    on_failure: not_recovered

  - id: done
    end: success
    body: >-
      The cluster takes writes again. Turn on automatic compaction if nothing compacts it, and delete
      ${{ params.snapshot }} when you no longer need it.

  - id: why_not
    title: What was seen instead?
    choose:
      - {label: No alarm, when: size(steps.alarms.raised) == 0, next: no_alarm}
      - {label: Another alarm, next: other_alarm}

  - id: why_unfit
    title: What is wrong with the cluster?
    choose:
      - {label: It has a learner, when: steps.cluster.learners > 0, next: has_learner}
      - {label: It has no one leader, next: unhealthy}

  - id: has_learner
    end: escalated
    body: >-
      A member is a learner. etcd will not defragment one, so its full file would raise the alarm
      again. Find its ID with `etcdctl member list`, then `etcdctl member promote ID` or
      `etcdctl member remove ID`, and start again.

  - id: no_alarm
    end: success
    body: The cluster has no alarm.

  - id: other_alarm
    end: escalated
    body: >-
      An alarm other than NOSPACE is raised, and was left so. CORRUPT means that members disagree
      about the data: page the cluster's owner.

  - id: unhealthy
    end: escalated
    body: >-
      A member did not answer, or they do not agree on a leader. Mend that first, since taking another
      out could lose the quorum. If none answered, check the ETCDCTL_* variables, and that `endpoint`
      is a voting member.

  - id: no_snapshot
    end: escalated
    body: >-
      No snapshot was saved, so the cluster was left alone. ${{ params.snapshot }} must be a new file,
      in a folder that exists and has room.

  - id: not_reclaimed
    end: escalated
    body: >-
      Compacting or defragmenting did not finish, and the alarm was not disarmed. Check each member's
      log and free disk. The snapshot is ${{ params.snapshot }}.

  - id: still_full
    end: escalated
    body: >-
      A member still holds ${{ steps.shrunk.bytes }} bytes, so the alarm would soon return, and it was not
      disarmed. Delete keys that are not needed, or raise --quota-backend-bytes.

  - id: not_recovered
    end: escalated
    body: >-
      The cluster was not seen to be healthy and taking writes. If the alarm is back, the real quota
      is less than `quota_mb`.
