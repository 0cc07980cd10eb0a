schema: 1
rehearsals:
  - name: there is room
    params: {claim: data}
    script:
      - {step: claim, stdout: 'phase Bound, class fast, size 10Gi, asked 10Gi, conditions '}
      - {step: usage, stdout: 'space 40%, inodes 3%'}
    outcome: success
    at: healthy

  - name: inodes are short
    params: {claim: data}
    script:
      - {step: claim, stdout: 'phase Bound, class fast, size 10Gi, asked 10Gi, conditions '}
      - {step: usage, stdout: 'space 40%, inodes 99%'}
    outcome: escalated
    at: short_of_inodes

  - name: it is full, and can grow
    params: {claim: data}
    script:
      - {step: claim, stdout: 'phase Bound, class fast, size 10Gi, asked 10Gi, conditions '}
      - {step: usage, stdout: 'space 97%, inodes 3%'}
      - {step: class, stdout: 'allowVolumeExpansion true'}
    outcome: escalated
    at: can_grow

  - name: a resize waits for the pod
    params: {claim: data}
    script:
      - {step: claim, stdout: 'phase Bound, class fast, size 10Gi, asked 10Gi, conditions FileSystemResizePending'}
      - {step: usage, stdout: 'space 97%, inodes 3%'}
      - {step: class, stdout: 'allowVolumeExpansion true'}
    outcome: escalated
    at: resizing

  - name: it is full, and cannot grow
    params: {claim: data}
    script:
      - {step: claim, stdout: 'phase Bound, class fast, size 10Gi, asked 10Gi, conditions '}
      - {step: usage, stdout: 'space 97%, inodes 3%'}
      - {step: class, stdout: 'allowVolumeExpansion '}
    outcome: escalated
    at: fixed_size

  - name: its class may not be read
    params: {claim: data}
    script:
      - {step: claim, stdout: 'phase Bound, class fast, size 10Gi, asked 10Gi, conditions '}
      - {step: usage, stdout: 'space 97%, inodes 3%'}
      - {step: class, exit: 1}
    outcome: escalated
    at: unknown_class

  - name: its node may not be asked
    params: {claim: data}
    script:
      - {step: claim, stdout: 'phase Bound, class fast, size 10Gi, asked 10Gi, conditions '}
      - {step: usage, exit: 1}
    outcome: escalated
    at: unmeasured

  - name: it has no volume
    params: {claim: data}
    script:
      - {step: claim, stdout: 'phase Pending, class fast, size 10Gi, asked 10Gi, conditions '}
    outcome: escalated
    at: unbound

  - name: there is no such claim
    params: {claim: data}
    script:
      - {step: claim, exit: 1}
    outcome: failed
    at: unreadable
