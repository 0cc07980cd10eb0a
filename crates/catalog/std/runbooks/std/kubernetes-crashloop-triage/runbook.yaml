schema: 1
publisher: std
slug: kubernetes-crashloop-triage
version: 1.0.0
title: Find out why a Kubernetes pod keeps restarting, or never starts
summary: >-
  For a pod in CrashLoopBackOff, OOMKilled, ImagePullBackOff, CreateContainerConfigError or Pending
  with FailedScheduling for insufficient CPU or memory, or that ends with exit code 137.
  Finds the container at fault, shows the pod's events and what the container last logged, and names
  the kind of cause. It changes nothing, and uses kubectl's current context. Tested against the API
  server of Kubernetes 1.34.3. There was no kubelet, so the test set each status and no log was read.
tags: [kubernetes, pod, container, crash, crashloopbackoff, oomkilled, imagepullbackoff, errimagepull, probe, triage]
alerts:
  - KubePodCrashLooping
  - KubePodNotReady
  - KubeContainerWaiting
  - KubernetesPodCrashLooping
  - KubernetesPodNotHealthy
  - KubernetesContainerOomKiller

params:
  pod:
    type: string
    pattern: '^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$'
    description: The pod's name.
  namespace:
    type: string
    pattern: '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$'
    default: default
    description: Its namespace.

outputs:
  cause: ${{ steps.inspect.cause }}

steps:
  - id: inspect
    title: The state of each container
    risk: read-only
    capabilities: [cli:kubectl:get]
    # Between two crashes a container is ready, so one that ended in the last 15 minutes counts too.
    shell: |
      row='{.name}|{.ready}|{.restartCount}|{.state.waiting.reason}'
      row+='|{.state.terminated.reason}|{.state.terminated.exitCode}'
      row+='|{.lastState.terminated.reason}|{.lastState.terminated.exitCode}|{.lastState.terminated.finishedAt}{"\n"}'
      rows=$(kubectl get pod "$POD" --namespace "$NAMESPACE" --output \
        "jsonpath={.status.reason} {.status.message}#{range .status.initContainerStatuses[*]}$row{end}{range .status.containerStatuses[*]}$row{end}")
      printf -v lately '%(%FT%TZ)T' "$((EPOCHSECONDS - 900))"
      about=${rows%#*} rows=${rows##*#} cause=unscheduled culprit=none status=none worst=0
      while IFS='|' read -r name ready restarts waiting ended code before code_before at; do
        [[ $name ]] || continue
        echo "$name: ready $ready, $restarts restarts, ${waiting:-${ended:-running}}${before:+, last $before ($code_before) at $at}"
        if [[ $waiting != CrashLoopBackOff && ! $at > $lately ]]; then before='' code_before=''; fi
        [[ $ended != Completed || ($before && $ready != true) ]] || continue
        weight=3
        if [[ $ready == true ]]; then weight=2; fi
        case $waiting/${ended:-$before} in
          *Image*/*) found=image ;;
          CreateContainer*/*) found=configuration ;;
          */OOMKilled) found=memory ;;
          */StartError | */ContainerCannotRun) found=command ;;
          CrashLoopBackOff/* | */?*) found=crash ;;
          *) if [[ $ready == true ]]; then continue; fi; found=unready weight=1 ;;
        esac
        if [ "$weight" -gt "$worst" ]; then
          worst=$weight cause=$found culprit=$name status=${code:-${code_before:-none}}
        fi
      done <<<"$rows"
      if [[ $rows && $culprit == none ]]; then cause=none; fi
      if [[ $about == [A-Z]* ]]; then cause=removed; echo "pod: ${about//$'\n'/ }"; fi
      echo "cause $cause, container $culprit, exit $status"
    env:
      POD: ${{ params.pod }}
      NAMESPACE: ${{ params.namespace }}
      TZ: UTC
    timeout: 1m
    capture:
      cause:
        type: enum
        values: [none, removed, unscheduled, image, configuration, memory, command, crash, unready]
        pattern: '^cause ([a-z]+),'
      container: {type: string, pattern: '^cause [a-z]+, container ([a-z0-9][a-z0-9-]*),'}
      status: {type: string, pattern: '^cause .*, exit (-?[0-9]+|none)$'}
    on_failure: unreadable

  - id: events
    title: What has happened to the pod
    risk: read-only
    capabilities: [cli:kubectl:get]
    run:
      - kubectl
      - get
      - events
      - --namespace
      - ${{ params.namespace }}
      - --field-selector=involvedObject.kind=Pod,involvedObject.name=${{ params.pod }}
      - --sort-by=.lastTimestamp
    timeout: 1m
    on_failure: started

  - id: started
    title: Did the container get to run?
    choose:
      - {label: Every container is well, when: steps.inspect.cause == 'none', next: healthy}
      - {label: Its node has given the pod up, when: steps.inspect.cause == 'removed', next: removed}
      - {label: No node has started the pod, when: steps.inspect.cause == 'unscheduled', next: unscheduled}
      - {label: Its image could not be pulled, when: steps.inspect.cause == 'image', next: no_image}
      - {label: It could not be created, when: steps.inspect.cause == 'configuration', next: not_created}
      - {label: Its command could not be started, when: steps.inspect.cause == 'command', next: no_command}
      - {label: It has not ended and is not ready, when: steps.inspect.cause == 'unready', next: unready}
      - {label: It ran and ended, next: last_log}

  - id: last_log
    title: What ${{ steps.inspect.container }} logged before it ended
    risk: read-only
    capabilities: [cli:kubectl:logs]
    # A container that has not been restarted has no previous log.
    shell: |
      kubectl logs "$POD" --namespace "$NAMESPACE" --container "$CONTAINER" --tail=60 --previous ||
        kubectl logs "$POD" --namespace "$NAMESPACE" --container "$CONTAINER" --tail=60
    env:
      POD: ${{ params.pod }}
      NAMESPACE: ${{ params.namespace }}
      CONTAINER: ${{ steps.inspect.container }}
    timeout: 1m
    on_failure: ended

  - id: ended
    title: What ended it?
    choose:
      - {label: The kernel did for lack of memory, when: steps.inspect.cause == 'memory', next: out_of_memory}
      - {label: A signal did, when: "steps.inspect.status in ['137', '143']", next: killed}
      - {label: It ended by itself, next: crashed}

  - id: healthy
    end: success
    body: Each container of ${{ params.pod }} is ready or has finished, and none has restarted in the last 15 minutes.

  - id: removed
    end: escalated
    body: The node has evicted or lost ${{ params.pod }}, for the reason that `inspect` shows. Look at the node, not the container.

  - id: unscheduled
    end: escalated
    body: No node has started ${{ params.pod }}. Its events say what it lacks, such as room, a toleration or a volume.

  - id: no_image
    end: escalated
    body: >-
      The image of ${{ steps.inspect.container }} cannot be pulled. Check its name, its tag and the pull
      secret. If a release brought it, run std/kubernetes-rollback-deployment.

  - id: not_created
    end: escalated
    body: ${{ steps.inspect.container }} cannot be created. The events name the cause, which is often a missing Secret or ConfigMap.

  - id: no_command
    end: escalated
    body: The command of ${{ steps.inspect.container }} cannot be started. Check that the image has it, and its mounts.

  - id: unready
    end: escalated
    body: ${{ steps.inspect.container }} has not crashed, and is not ready. The events say whether it waits for a volume or fails its readiness probe.

  - id: out_of_memory
    end: escalated
    body: ${{ steps.inspect.container }} was killed for lack of memory. Raise its limit, or find what makes it grow.

  - id: killed
    end: escalated
    body: >-
      ${{ steps.inspect.container }} was ended by a signal (exit ${{ steps.inspect.status }}). Look in the
      events for a failing liveness or startup probe.

  - id: crashed
    end: escalated
    body: >-
      ${{ steps.inspect.container }} exited with ${{ steps.inspect.status }}, and its log should say why. Above 128
      is a signal, such as 139 for a segmentation fault. If a release brought this, run std/kubernetes-rollback-deployment.

  - id: unreadable
    end: failed
    body: ${{ params.namespace }}/${{ params.pod }} could not be read. It may have been replaced; check kubectl's context too.
