schema: 1
publisher: std
slug: kubernetes-volume-filling-triage
version: 1.0.0
title: Find out how full a Kubernetes persistent volume is, and whether it can grow
summary: >-
  Finds the pod that mounts a PersistentVolumeClaim, asks its node how much space and how many inodes
  are used, and says whether the storage class allows expansion. It changes nothing, and uses kubectl's
  current context. Measuring needs `get` on nodes/proxy. Tested against
  the API server of Kubernetes 1.34.3, with a script in the kubelet's place.
tags: [kubernetes, volume, pvc, pv, persistentvolumeclaim, storage, disk, space, triage]
alerts:
  - KubePersistentVolumeFillingUp
  - KubePersistentVolumeInodesFillingUp
  - KubernetesVolumeOutOfDiskSpace
  - KubernetesVolumeFullInFourDays
  - KubernetesPersistentvolumeclaimPending

params:
  claim:
    type: string
    pattern: '^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$'
    description: The PersistentVolumeClaim's name.
  namespace:
    type: string
    pattern: '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$'
    default: default
    description: Its namespace.
  threshold:
    type: integer
    default: 85
    description: The percentage of space or inodes in use that counts as filling.

steps:
  - id: claim
    title: The claim
    risk: read-only
    capabilities: [cli:kubectl:get]
    run:
      - kubectl
      - get
      - persistentvolumeclaim/${{ params.claim }}
      - --namespace
      - ${{ params.namespace }}
      - --output=jsonpath=phase {.status.phase}, class {.spec.storageClassName}, size {.status.capacity.storage}, asked {.spec.resources.requests.storage}, conditions {.status.conditions[*].type}
    timeout: 1m
    capture:
      phase: {type: string, pattern: '^phase (\w+),'}
      class: {type: string, pattern: 'class ([a-z0-9][a-z0-9.-]*),', default: none}
      size: {type: string, pattern: 'size ([0-9]\S*),', default: none}
      asked: {type: string, pattern: 'asked ([0-9]\S*),', default: none}
      resizing: {type: string, pattern: 'conditions .*?(\w*Resiz\w*)', default: none}
    expect: {when: steps.claim.phase == 'Bound'}
    on_unmet: unbound
    on_failure: unreadable

  - id: usage
    title: How much of it is in use
    risk: read-only
    capabilities: [cli:kubectl:get, cli:jq]
    shell: |
      pods=$(kubectl get pods --namespace "$NAMESPACE" --field-selector status.phase=Running --output json)
      user=$(jq -er --arg claim "$CLAIM" '
        first(.items[] | select(any(.spec.volumes[]?; .persistentVolumeClaim.claimName == $claim)))
        | "\(.metadata.name) \(.spec.nodeName)"' <<<"$pods") || { echo 'No running pod mounts it.'; exit 1; }
      read -r pod node <<<"$user"
      echo "mounted by $pod on $node"
      kubectl get --raw "/api/v1/nodes/$node/proxy/stats/summary" | jq -er --arg claim "$CLAIM" --arg namespace "$NAMESPACE" '
        def percent(free; all): if (all // 0) > 0 then 100 - free * 100 / all | ceil else 0 end;
        first(.pods[].volume[]? | select(.pvcRef == {name: $claim, namespace: $namespace}))
        | "space \(percent(.availableBytes; .capacityBytes))%, inodes \(percent(.inodesFree; .inodes))%"'
    env:
      CLAIM: ${{ params.claim }}
      NAMESPACE: ${{ params.namespace }}
    timeout: 2m
    capture:
      space: {type: integer, pattern: '^space ([0-9]+)%'}
      inodes: {type: integer, pattern: '^space .* inodes ([0-9]+)%'}
    on_failure: unmeasured

  - id: assess
    title: Is either at the threshold?
    choose:
      - {label: Space is short, when: steps.usage.space >= params.threshold, next: class}
      - {label: Inodes are short, when: steps.usage.inodes >= params.threshold, next: short_of_inodes}
      - {label: There is room, next: healthy}

  - id: class
    title: Whether its class allows expansion
    risk: read-only
    capabilities: [cli:kubectl:get]
    run:
      - kubectl
      - get
      - storageclass/${{ steps.claim.class }}
      - --ignore-not-found
      - --output=jsonpath=allowVolumeExpansion {.allowVolumeExpansion}
    timeout: 1m
    expect: {matches: ' true$'}
    on_unmet: fixed_size
    on_failure: unknown_class

  - id: growing
    title: Has it been asked to grow?
    choose:
      - {label: A resize is under way, when: steps.claim.resizing != 'none', next: resizing}
      - {label: It has not, next: can_grow}

  - id: healthy
    end: success
    body: >-
      ${{ steps.usage.space }}% of the space and ${{ steps.usage.inodes }}% of the inodes are in use, both
      below ${{ params.threshold }}%.

  - id: short_of_inodes
    end: escalated
    body: ${{ steps.usage.inodes }}% of the inodes of ${{ params.claim }} are in use. Find what makes so many files.

  - id: can_grow
    end: escalated
    body: >-
      ${{ steps.usage.space }}% of the space and ${{ steps.usage.inodes }}% of the inodes of ${{ params.claim }} are in use.
      Its size is ${{ steps.claim.size }}, it asks for ${{ steps.claim.asked }}, and it can grow. Delete what it need not keep or,
      unless it asks for more already, raise spec.resources.requests.storage. A volume never shrinks again.

  - id: resizing
    end: escalated
    body: >-
      ${{ steps.usage.space }}% of the space and ${{ steps.usage.inodes }}% of the inodes of ${{ params.claim }} are in use.
      A resize has not finished: ${{ steps.claim.resizing }}. If that is
      FileSystemResizePending and it stays, restart the pod.

  - id: fixed_size
    end: escalated
    body: >-
      ${{ steps.usage.space }}% of the space and ${{ steps.usage.inodes }}% of the inodes of ${{ params.claim }} are in use.
      Its size is ${{ steps.claim.size }}, and it cannot grow. Delete what it need not keep, or copy it to a larger claim.

  - id: unknown_class
    end: escalated
    body: >-
      ${{ steps.usage.space }}% of the space and ${{ steps.usage.inodes }}% of the inodes of ${{ params.claim }} are in use.
      Its class ${{ steps.claim.class }} could not be read, so whether it can grow is not known.

  - id: unmeasured
    end: escalated
    body: >-
      How full ${{ params.claim }} is could not be measured. That takes a running pod that mounts it, and `get` on nodes/proxy.
      Try `df` inside the pod. Its size is ${{ steps.claim.size }}.

  - id: unbound
    end: escalated
    body: ${{ params.claim }} is ${{ steps.claim.phase }}, and has no volume. `kubectl describe` gives its events.

  - id: unreadable
    end: failed
    body: ${{ params.namespace }}/${{ params.claim }} could not be read. Check its name, and kubectl's context.
