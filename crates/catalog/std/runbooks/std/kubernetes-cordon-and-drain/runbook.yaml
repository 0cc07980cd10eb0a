schema: 1
publisher: std
slug: kubernetes-cordon-and-drain
version: 1.1.1
title: Cordon and drain a Kubernetes node
summary: >-
  Checks that a node can be emptied, cordons it, evicts its pods within their disruption budgets, and
  waits until their ReplicaSets and StatefulSets are ready elsewhere. If that fails, it offers to
  uncordon. It never forces a pod out, and uses kubectl's current context. Tested against the API
  server, controller manager and scheduler of Kubernetes 1.34.3. There was no kubelet, so no
  container ran and the test set the status of each node and pod.
tags: [kubernetes, node, maintenance, evict, kubelet]
alerts:
  - KubeNodeNotReady
  - KubeNodeReadinessFlapping
  - KubeNodePressure
  - KubernetesNodeNotReady
  - KubernetesNodeMemoryPressure
  - NodeRebootRequired

params:
  node:
    type: string
    pattern: '^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$'
    description: The node's name.
  delete_emptydir_data:
    type: boolean
    default: false
    description: Also evict pods with emptyDir volumes, whose contents are lost.
  wait:
    type: integer
    pattern: '^[1-9][0-9]{0,2}$'
    default: 300
    description: Seconds that the evictions may take, below 1000.

lock: kubernetes-node/${{ params.node }}

steps:
  - id: inspect
    title: The node exists
    risk: read-only
    capabilities: [cli:kubectl:get]
    run: &node [kubectl, get, 'node/${{ params.node }}', '--output=jsonpath=cordoned: {.spec.unschedulable}']
    timeout: 1m
    capture:
      cordoned: {type: boolean, pattern: '^cordoned: (true)$', default: false}
    on_failure: unreadable

  - id: room
    title: Another node is ready, and open to any pod
    body: This does not add up requests, or weigh affinities and volumes.
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: &others |
      set -euo pipefail
      fields='{.metadata.name}|{.status.conditions[?(@.type=="Ready")].status}|{.spec.unschedulable}'
      fields+='|{.spec.taints[*].effect}'
      rows=$(kubectl get nodes --output "jsonpath={range .items[*]}$fields{'\n'}{end}")
      while IFS='|' read -r name ready cordoned taints; do
        if [[ $name != "$NODE" && $ready == True && $cordoned != true && " $taints" != *' No'* ]]; then
          echo "open: $name"
        fi
      done <<<"$rows"
    env: &name
      NODE: ${{ params.node }}
    timeout: 1m
    expect: {matches: '^open: '}
    on_unmet: no_room
    on_failure: unreadable

  - id: preview
    title: Every pod may be evicted
    risk: read-only
    capabilities: [cli:kubectl:drain]
    run: [kubectl, drain, '${{ params.node }}', --dry-run=client, --ignore-daemonsets,
          '--delete-emptydir-data=${{ params.delete_emptydir_data }}']
    timeout: 2m
    on_failure: not_evictable

  # The summary of an aborted run lists its writes by id, so this one says what is left behind.
  - id: cordon_until_uncordoned
    title: Cordon ${{ params.node }}, which stays cordoned until `kubectl uncordon ${{ params.node }}`
    body: No new pod is placed on it. If the run ends before the drain, `runbooks undo` takes this back.
    risk: reversible
    capabilities: [cli:kubectl:cordon]
    requires_approval: true
    recheck: [inspect, room, preview]
    run: [kubectl, cordon, '${{ params.node }}']
    idempotent: true
    timeout: 1m
    undo: reopen
    on_failure: not_cordoned

  - id: pods
    title: The pods to evict, by their owners
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: &pods |
      set -euo pipefail
      fields='{.metadata.namespace}|{.metadata.name}|{.status.phase}'
      fields+='|{.metadata.ownerReferences[?(@.controller==true)].kind}'
      fields+='|{.metadata.ownerReferences[?(@.controller==true)].name}'
      rows=$(kubectl get pods --all-namespaces --field-selector "spec.nodeName=$NODE" \
        --output "jsonpath={range .items[*]}$fields{'\n'}{end}")
      while IFS='|' read -r namespace pod phase kind owner; do
        # A drain leaves the pods of DaemonSets, and static pods, which the node owns.
        if [[ $pod && $kind != DaemonSet && $kind != Node ]]; then
          echo "$namespace ${kind:-Pod}/${owner:-$pod} $pod $phase"
        fi
      done <<<"$rows"
    env: *name
    timeout: 2m
    capture:
      evicted: {type: list, default: []}
    on_failure: stuck

  - id: still_room
    title: Another node is still open
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: *others
    env: *name
    timeout: 1m
    expect: {matches: '^open: '}
    on_failure: stuck

  - id: drain
    title: Evict the pods of ${{ params.node }}
    body: If you deny this or abort the run, the node is still cordoned.
    risk: destructive
    capabilities: [cli:kubectl:drain]
    requires_approval: true
    recheck: [pods, still_room]
    run: [kubectl, drain, '${{ params.node }}', --ignore-daemonsets,
          '--delete-emptydir-data=${{ params.delete_emptydir_data }}', '--timeout=${{ params.wait }}s']
    idempotent: true
    timeout: 20m
    on_failure: stuck

  - id: empty
    title: No pod is left to evict
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: *pods
    env: *name
    timeout: 2m
    expect: {stdout: ''}
    on_failure: stuck

  - id: moved
    title: Their owners are ready elsewhere
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: |
      set -euo pipefail
      while read -r namespace owner _ || [[ $namespace ]]; do
        case $owner in
          ReplicaSet/* | StatefulSet/*)
            counts=$(kubectl get --namespace "$namespace" --ignore-not-found \
              --output 'jsonpath={.spec.replicas} {.status.readyReplicas}' -- "$owner")
            read -r wanted ready <<<"$counts"
            if [ "${ready:-0}" -ge "${wanted:-0}" ]; then state=ready; else state=waiting; fi
            echo "$state: $namespace $owner has ${ready:-0} of ${wanted:-0}" ;;
          ?*) echo "not checked: $namespace $owner" ;;
        esac
      done
    stdin: ${{ steps.pods.evicted }}
    timeout: 2m
    expect: {not_matches: '^waiting: '}
    retry: {max_attempts: 100, delay: 3s}
    on_failure: stuck

  - id: done
    end: success
    body: >-
      ${{ params.node }} is drained, and still cordoned. When the work on it is done, run
      `kubectl uncordon ${{ params.node }}`.

  - id: stuck
    title: The drain did not finish. Was the cordon this run's?
    choose:
      - {label: The node was cordoned before, when: steps.inspect.cordoned, next: still_cordoned}
      - {label: This run cordoned it, next: offer}

  - id: offer
    title: ${{ params.node }} is still cordoned. Should it take pods again?
    choose:
      - {label: Uncordon it, next: uncordon}
      - {label: Leave it cordoned, next: still_cordoned}

  - id: uncordon
    title: Uncordon ${{ params.node }}
    body: If you deny this, the node is still cordoned.
    risk: reversible
    capabilities: [cli:kubectl:uncordon]
    requires_approval: true
    run: [kubectl, uncordon, '${{ params.node }}']
    idempotent: true
    timeout: 1m
    on_failure: still_cordoned

  - id: reopened
    title: The node takes pods again
    risk: read-only
    capabilities: [cli:kubectl:get]
    run: *node
    timeout: 1m
    expect: {stdout: 'cordoned:'}
    on_failure: still_cordoned

  - id: uncordoned
    end: escalated
    body: >-
      The drain did not finish, and ${{ params.node }} takes pods again. Those that were evicted do not
      move back. Look at `kubectl get pdb,pods -A` for a spent budget or a pod that is Pending.

  - id: still_cordoned
    end: escalated
    body: >-
      The drain did not finish, and ${{ params.node }} is still cordoned. Undo that with
      `kubectl uncordon ${{ params.node }}`. Look at `kubectl get pdb,pods -A` for a spent budget or a
      pod that is Pending.

  - id: not_cordoned
    end: escalated
    body: >-
      The cordon was not confirmed, and no pod was evicted. If `kubectl get node ${{ params.node }}`
      says SchedulingDisabled, it is still cordoned.

  - id: no_room
    end: escalated
    body: No other node is ready, uncordoned and free of taints, so nothing was changed. Add one first.

  - id: not_evictable
    end: escalated
    body: >-
      The trial drain failed, so nothing was changed. A pod with no controller would never come back:
      ask its owner. One with an emptyDir volume needs delete_emptydir_data=true.

  - id: unreadable
    end: escalated
    body: The nodes could not be read, and nothing was changed. Check the name and kubectl's context.

  - id: reopen
    title: Uncordon ${{ params.node }}, unless it was cordoned before the run
    risk: reversible
    capabilities: [cli:kubectl:uncordon]
    shell: |
      if [[ $WAS_CORDONED != true ]]; then kubectl uncordon "$NODE"; fi
    env:
      <<: *name
      WAS_CORDONED: ${{ steps.inspect.cordoned }}
    idempotent: true
    timeout: 1m
