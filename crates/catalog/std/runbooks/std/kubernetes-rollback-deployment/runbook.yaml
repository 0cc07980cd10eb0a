schema: 1
publisher: std
slug: kubernetes-rollback-deployment
version: 1.0.1
title: Roll a Kubernetes deployment back to an earlier revision
summary: >-
  For a bad release, or a rollout that exceeded its progress deadline.
  Shows why a deployment is unwell and what it would go back to, rolls it back once a person has
  approved that, and waits until the earlier revision is available. It uses kubectl's current context.
  Tested against the API server, controller manager and scheduler of Kubernetes 1.34.3. There was no
  kubelet, so no container ran and the test set each pod's status.
tags: [kubernetes, deployment, rollback, rollout, release]
alerts:
  - KubeDeploymentRolloutStuck
  - KubeDeploymentReplicasMismatch
  - KubernetesDeploymentReplicasMismatch

params:
  deployment:
    type: string
    pattern: '^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$'
    description: The deployment's name.
  namespace:
    type: string
    pattern: '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$'
    default: default
    description: Its namespace.
  revision:
    type: integer
    pattern: '^(0|[1-9][0-9]{0,8})$'
    default: 0
    description: The revision to go back to. 0 is the one before the current one.
  even_if_available:
    type: boolean
    default: false
    description: Roll back although every pod is available, as when a release gives wrong answers.
  wait:
    type: integer
    pattern: '^[1-9][0-9]{0,2}$'
    default: 300
    description: Seconds to wait for the rollout, below 1000. If it fails, it is waited for once more.

lock: kubernetes-deployment/${{ params.namespace }}/${{ params.deployment }}

steps:
  - id: inspect
    title: The state of the deployment
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: &state |
      set -euo pipefail
      fields='{.metadata.uid}|{.metadata.annotations.deployment\.kubernetes\.io/revision}|{.spec.paused}'
      fields+='|{.metadata.generation}|{.status.observedGeneration}'
      fields+='|{.spec.replicas}|{.status.replicas}|{.status.updatedReplicas}|{.status.availableReplicas}'
      fields+='|{range .status.conditions[*]}{.message} {end}'
      row=$(kubectl get "deployment/$DEPLOYMENT" --namespace "$NAMESPACE" --output "jsonpath=$fields")
      IFS='|' read -r uid revision paused asked seen wanted pods updated available why <<<"$row"
      if [[ $paused == true ]]; then state=paused
      elif [[ $asked != "$seen" ]]; then state=unseen
      elif [[ $wanted == 0 ]]; then state=stopped
      elif [[ $pods == "$wanted" && $updated == "$wanted" && $available == "$wanted" ]]; then state=available
      else state=unwell
      fi
      echo "revision $revision of $uid is $state"
      echo "$wanted wanted, ${updated:-0} up to date, ${available:-0} available. $why"
    env: &deployment
      DEPLOYMENT: ${{ params.deployment }}
      NAMESPACE: ${{ params.namespace }}
    timeout: 1m
    capture: &facts
      revision: {type: integer, pattern: '^revision ([0-9]+) of'}
      uid: {type: string, pattern: '^revision [0-9]+ of ([0-9a-f-]+) is'}
      state:
        type: enum
        values: [available, unwell, paused, stopped, unseen]
        pattern: '^revision .* is ([a-z]+)$'
    on_failure: unreadable

  - id: assess
    title: Is a rollback called for?
    choose:
      - label: Its pods are not all up to date and available
        when: steps.inspect.state == 'unwell'
        next: target
      - {label: It is not rolling out at all, when: steps.inspect.state != 'available', next: held}
      - {label: It is available but was called bad, when: params.even_if_available, next: target}
      - {label: It is available, next: healthy}

  - id: target
    title: The revision to go back to
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: &history |
      set -euo pipefail
      fields='{.metadata.ownerReferences[0].uid}|{.metadata.annotations.deployment\.kubernetes\.io/revision}'
      fields+='|{.metadata.name}|{.status.availableReplicas}|{.spec.template.spec.containers[*].image}'
      rows=$(kubectl get replicasets --namespace "$NAMESPACE" --output "jsonpath={range .items[*]}$fields{'\n'}{end}")
      best=0 target=''
      while IFS='|' read -r owner revision name available images; do
        [[ $owner == "$OWNER" ]] || continue
        echo "revision $revision: $images, ${available:-0} available"
        if [[ $revision == "$CURRENT" ]]; then
          echo "current: $name"
        elif [[ $WANTED == 0 || $WANTED == "$revision" ]] && [ "$revision" -gt "$best" ]; then
          best=$revision target="$revision $name $images"
        fi
      done <<<"$rows"
      echo "target: ${target:-none}"
    env:
      <<: &owner
        NAMESPACE: ${{ params.namespace }}
        OWNER: ${{ steps.inspect.uid }}
        WANTED: ${{ params.revision }}
      CURRENT: ${{ steps.inspect.revision }}
    timeout: 1m
    capture:
      revision: {type: integer, pattern: '^target: ([0-9]+) ', default: 0}
      replica_set: {type: string, pattern: '^target: [0-9]+ (\S+) ', default: ''}
      images: {type: string, pattern: '^target: [0-9]+ \S+ (.+)$', default: ''}
    expect: {when: steps.target.revision > 0}
    on_unmet: no_history
    on_failure: unreadable

  - id: unchanged
    title: It has neither recovered nor been deployed again
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: *state
    env: *deployment
    timeout: 1m
    capture: *facts
    expect:
      when: >-
        steps.unchanged.uid == steps.inspect.uid && steps.unchanged.revision == steps.inspect.revision
        && (steps.unchanged.state == 'unwell'
        || (steps.unchanged.state == 'available' && params.even_if_available))
    on_unmet: changed
    on_failure: unreadable

  - id: undo
    title: Roll back to revision ${{ steps.target.revision }}
    body: >-
      The pods go back to ${{ steps.target.images }}. ConfigMaps, Secrets and database migrations do
      not. Deny this if the rollout is only slow, or if the cause lies outside the release. Helm or a
      GitOps controller may apply the bad release again.
    risk: reversible
    capabilities: [cli:kubectl:rollout:undo]
    requires_approval: true
    recheck: [unchanged, target]
    run: [kubectl, rollout, undo, 'deployment/${{ params.deployment }}',
          '--namespace=${{ params.namespace }}', '--to-revision=${{ steps.target.revision }}']
    timeout: 1m
    on_failure: not_undone

  - id: rollout
    title: The rollout finishes
    risk: read-only
    capabilities: [cli:kubectl:rollout:status]
    run: [kubectl, rollout, status, 'deployment/${{ params.deployment }}',
          '--namespace=${{ params.namespace }}', '--timeout=${{ params.wait }}s']
    timeout: 20m
    # For a moment, the deployment can still carry the bad release's missed deadline.
    retry: {max_attempts: 2, delay: 1s}
    on_failure: not_recovered

  - id: recovered
    title: Every pod is available
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: *state
    env: *deployment
    timeout: 1m
    capture: *facts
    expect: {when: steps.recovered.state == 'available'}
    on_failure: not_recovered

  - id: verify
    title: They are pods of the approved revision
    risk: read-only
    capabilities: [cli:kubectl:get]
    shell: *history
    env:
      <<: *owner
      CURRENT: ${{ steps.recovered.revision }}
    timeout: 1m
    expect: {matches: '^current: ${{ steps.target.replica_set }}$'}
    on_failure: not_recovered

  - id: done
    end: success
    body: >-
      ${{ params.deployment }} is available on ${{ steps.target.images }}, now as revision
      ${{ steps.recovered.revision }}. Revert the release at its source too, or it will come back.

  - id: healthy
    end: success
    body: >-
      Every pod is up to date and available, so nothing was rolled back. If the release is bad all
      the same, run this with even_if_available=true.

  - id: held
    end: escalated
    body: >-
      Nothing was changed. The deployment is paused, is scaled to zero, or has a change that its
      controller has not seen yet. Find out who is working on it.

  - id: no_history
    end: escalated
    body: There is no such earlier revision, so nothing was changed. See `kubectl rollout history`.

  - id: changed
    end: escalated
    body: The deployment recovered or was changed meanwhile, so it was left alone. Look at it again.

  - id: unreadable
    end: escalated
    body: The deployment could not be read, and nothing was changed. Check the names and kubectl's context.

  - id: not_undone
    end: escalated
    body: The rollback was not accepted. Check your rights, and `kubectl rollout history`.

  - id: not_recovered
    end: escalated
    body: >-
      The rollback was made, but revision ${{ steps.target.revision }} was not seen to be available.
      Look at the pods' events, and for a controller that applied the release again. Running this
      again without `revision` would go back to the bad release.
