schema: 1
publisher: std
slug: kafka-consumer-group-stuck-restart
version: 1.0.2
title: Restart the consumer of a stuck Kafka group
summary: >-
  Finds partitions whose committed offset stands still while their lag grows, restarts the
  consumer's Kubernetes deployment once a person has approved it, and watches until their lag falls.
  It never changes an offset. Tested with stand-ins for kafka-consumer-groups.sh and kubectl, not
  against a real broker or cluster.
tags: [kafka, kubernetes, lag, topic, offset]
alerts:
  - KafkaConsumersGroup
  - KafkaConsumerGroupLag
  - KafkaConsumerLag

params:
  bootstrap:
    type: string
    pattern: '^[A-Za-z0-9\[][A-Za-z0-9_.:,\[\]-]*:[0-9]{1,5}$'
    description: The brokers, as host:port, separated by commas.
  group:
    type: string
    pattern: '^[A-Za-z0-9_][A-Za-z0-9_.:@/-]{0,254}$'
    description: The consumer group.
  deployment:
    type: string
    pattern: '^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$'
    description: The deployment that runs the group's consumers, in kubectl's current context.
  namespace:
    type: string
    pattern: '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$'
    default: default
    description: The deployment's namespace.
  interval:
    type: integer
    pattern: '^[12]?[0-9]{1,2}$'
    default: 60
    description: Seconds between two samples, below 300. Make it longer than the time between commits.
  command_config:
    type: string
    pattern: '^[A-Za-z0-9_./][A-Za-z0-9_./ -]*$'
    default: ''
    description: A properties file for TLS or SASL, if the brokers need one.

lock: kafka-group/${{ params.group }}

steps:
  - id: stuck
    title: An offset stands still while its lag grows
    risk: read-only
    capabilities: [cli:kafka-consumer-groups.sh, cli:sleep]
    shell: &compare |
      set -euo pipefail
      declare -A offsets lags
      partitions=() verdict=''
      options=(--bootstrap-server "$BOOTSTRAP" --describe --group "$GROUP")
      if [[ $CONFIG ]]; then options+=(--command-config "$CONFIG"); fi

      sample() {
        local text status=0 row key offset lag n
        local -A column=()
        text=$(kafka-consumer-groups.sh "${options[@]}" 2>&1) || status=$?
        # The tool reports most errors in words and still exits with 0.
        case $text in
          *"'$GROUP' does not exist"* | *GroupIdNotFoundException*) verdict=missing; return ;;
          *"'$GROUP' is rebalancing"*) verdict=rebalancing; return ;;
          *"'$GROUP' has no active members"*) echo "sample $1: the group has no members" ;;
        esac
        if ((status)) || [[ $'\n'$text == *$'\nError: '* ]]; then echo "$text" >&2; exit 1; fi
        while read -ra row; do
          # The columns differ between versions, so they are found by name.
          if [[ " ${row[*]} " == *' CURRENT-OFFSET '* ]]; then
            for n in "${!row[@]}"; do column[${row[n]}]=$n; done
          elif ((${#column[@]})); then
            key=${row[${column[TOPIC]}]-}/${row[${column[PARTITION]}]-}
            offset=${row[${column[CURRENT-OFFSET]}]-} lag=${row[${column[LAG]}]-}
            [[ $key =~ ^[A-Za-z0-9._-]+/[0-9]+$ ]] || continue
            [[ -z $ONLY || " $ONLY " == *" $key "* ]] || continue
            if [[ $offset =~ ^[0-9]+$ && $lag =~ ^-?[0-9]+$ ]]; then
              offsets[$1:$key]=$offset lags[$1:$key]=$lag
              if (($1 == 2)); then partitions+=("$key"); fi
            elif (($1 == 2)); then
              echo "$key: no committed offset or no lag, so it is left out"
            fi
          fi
        done <<<"$text"
      }

      sample 1
      if [[ $verdict != missing ]]; then sleep "$INTERVAL"; sample 2; fi

      stuck=() compared=0 moved=0 earlier=0 later=0 behind=0
      for key in "${partitions[@]}"; do
        [[ ${offsets[1:$key]-} ]] || continue
        was=${lags[1:$key]} now=${lags[2:$key]}
        compared=$((compared + 1)) earlier=$((earlier + was)) later=$((later + now))
        if [[ ${offsets[1:$key]} != "${offsets[2:$key]}" ]]; then
          moved=1
        elif ((now > was)); then
          echo "$key: the offset stays at ${offsets[2:$key]} while the lag goes from $was to $now"
          stuck+=("$key") behind=$((behind + now))
        fi
      done
      if [[ $verdict ]]; then :
      elif ((compared == 0)); then verdict=uncommitted
      elif ((${#stuck[@]})); then verdict=stuck
      elif ((moved || later <= 0)); then verdict=moving
      else verdict=still
      fi
      echo "lag: $earlier then $later"
      if [[ $verdict == stuck ]]; then echo "behind by $behind: ${stuck[*]}"; fi
      echo "verdict: $verdict"
    env:
      <<: &connection
        BOOTSTRAP: ${{ params.bootstrap }}
        GROUP: ${{ params.group }}
        CONFIG: ${{ params.command_config }}
        INTERVAL: ${{ params.interval }}
      ONLY: ''
    capture:
      verdict: &verdict
        type: enum
        values: [stuck, moving, still, rebalancing, uncommitted, missing]
        pattern: '^verdict: ([a-z]+)$'
      behind: {type: integer, pattern: '^behind by (-?[0-9]+):', default: 0}
      partitions: {type: string, pattern: '^behind by -?[0-9]+: (.+)$', default: ''}
    expect: {when: steps.stuck.verdict == 'stuck'}
    on_unmet: why_not
    on_failure: unreachable

  - id: consumer
    title: The deployment exists
    risk: read-only
    capabilities: [cli:kubectl:get]
    run: [kubectl, get, 'deployment/${{ params.deployment }}', '--namespace=${{ params.namespace }}']
    timeout: 1m
    on_failure: no_deployment

  - id: restart
    title: Restart the consumer
    body: >-
      Every pod of the deployment is replaced. Messages that were read but not committed are
      delivered again.
    risk: destructive
    capabilities: [cli:kubectl:rollout:restart]
    requires_approval: true
    # The second look takes a whole interval, and the gate's deadline covers it too.
    approval_timeout: 30m
    recheck: [stuck, consumer]
    run: [kubectl, rollout, restart, 'deployment/${{ params.deployment }}',
          '--namespace=${{ params.namespace }}']
    timeout: 1m
    on_failure: not_restarted

  - id: rollout
    title: The new pods are ready
    risk: read-only
    capabilities: [cli:kubectl:rollout:status]
    run: [kubectl, rollout, status, 'deployment/${{ params.deployment }}',
          '--namespace=${{ params.namespace }}', --timeout=9m]
    on_failure: not_restarted

  - id: draining
    title: The lag of the stuck partitions falls
    risk: read-only
    capabilities: [cli:kafka-consumer-groups.sh, cli:sleep]
    shell: *compare
    env:
      <<: *connection
      # Progress on the other partitions must not hide one that is still stuck.
      ONLY: ${{ steps.stuck.partitions }}
    capture:
      verdict: *verdict
      earlier: {type: integer, pattern: '^lag: (-?[0-9]+) then'}
      later: {type: integer, pattern: '^lag: -?[0-9]+ then (-?[0-9]+)$'}
    expect:
      when: >-
        (steps.draining.verdict == 'moving' || steps.draining.verdict == 'still')
        && (steps.draining.later < steps.draining.earlier || steps.draining.later < steps.stuck.behind)
    retry: {max_attempts: 10}
    on_failure: not_recovered

  - id: done
    end: success
    body: The lag of the partitions that were stuck has fallen to ${{ steps.draining.later }}.

  - id: why_not
    title: What was seen instead?
    choose:
      - {label: The group is keeping up or moving, when: steps.stuck.verdict == 'moving', next: healthy}
      - {label: There is no such group, when: steps.stuck.verdict == 'missing', next: missing}
      - {label: It is rebalancing, when: steps.stuck.verdict == 'rebalancing', next: rebalancing}
      - {label: It has no offsets, when: steps.stuck.verdict == 'uncommitted', next: uncommitted}
      - {label: Nothing moved at all, next: quiet}

  - id: healthy
    end: success
    body: >-
      No partition is stuck, so nothing was restarted. If the lag grows while the offsets move, the
      consumer is too slow, and a restart would not help.

  - id: missing
    end: escalated
    body: These brokers know no group called ${{ params.group }}. Check the name and the cluster.

  - id: rebalancing
    end: escalated
    body: >-
      The group is rebalancing, and a restart would only begin another round. Try again in a few
      minutes. If it never settles, look for members that crash or outlast max.poll.interval.ms.

  - id: uncommitted
    end: escalated
    body: >-
      No committed offset could be compared, so nothing was restarted. Without one, a restart begins
      wherever auto.offset.reset says, which can lose messages.

  - id: quiet
    end: escalated
    body: >-
      The group has lag, but neither its offsets nor its lag moved, so nothing was restarted. Try a
      longer interval. A lag of 1 on a transactional topic can be just the commit marker.

  - id: unreachable
    end: escalated
    body: >-
      The group could not be described, and nothing was changed. Check `bootstrap` and
      `command_config`.

  - id: no_deployment
    end: escalated
    body: >-
      The group is stuck, but deployment ${{ params.deployment }} could not be read in namespace
      ${{ params.namespace }}. Nothing was changed. Check the names and kubectl's context.

  - id: not_restarted
    end: escalated
    body: The restart did not finish. Look at the deployment's events and at its new pods.

  - id: not_recovered
    end: escalated
    body: >-
      The consumer was restarted, but the lag of ${{ steps.stuck.partitions }} was not seen to fall.
      Look in its log for a message that it fails on every time, and page its owner.
