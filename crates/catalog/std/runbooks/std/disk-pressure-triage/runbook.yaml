schema: 1
publisher: std
slug: disk-pressure-triage
version: 1.0.1
title: Find out how full a file system is, and what fills it
summary: >-
  For a disk that is almost full, "No space left on device" or ENOSPC.
  Measures space and inodes, and lists the largest folders if either is short. It changes nothing.
  Tested against GNU coreutils 9.1.
tags: [disk, linux, triage, full, space, partition, inodes, enospc]
alerts:
  - NodeFilesystemSpaceFillingUp
  - NodeFilesystemAlmostOutOfSpace
  - NodeFilesystemFilesFillingUp
  - NodeFilesystemAlmostOutOfFiles
  - HostOutOfDiskSpace
  - HostDiskMayFillIn24Hours
  - HostOutOfInodes
  - HostInodesMayFillIn24Hours
  - KubernetesNodeDiskPressure

params:
  path:
    type: string
    default: .
    description: A folder on the file system to look at.
  threshold:
    type: integer
    default: 90
    description: The percentage of space or inodes in use that counts as pressure.

steps:
  - id: space
    title: How much space is in use
    risk: read-only
    capabilities: [cli:df]
    run: [df, -hP, --, '${{ params.path }}']
    timeout: 30s
    capture:
      percent: {type: integer, pattern: ' (\d+)% /', default: 0}
    on_failure: unreadable

  - id: inodes
    title: How many inodes are in use
    risk: read-only
    capabilities: [cli:df]
    run: [df, -hiP, --, '${{ params.path }}']
    timeout: 30s
    capture:
      # Some file systems have no fixed number of inodes, and print a dash.
      percent: {type: integer, pattern: ' (\d+)% /', default: 0}
    on_failure: unreadable

  - id: assess
    title: Is either at the threshold?
    choose:
      - label: Space is short
        when: steps.space.percent >= params.threshold
        next: largest
      - label: Inodes are short
        when: steps.inodes.percent >= params.threshold
        next: most_files
      - label: There is room
        next: healthy

  - id: largest
    title: The largest folders
    risk: read-only
    capabilities: [cli:du, cli:sort, cli:tail]
    shell: du -xh --max-depth=2 -- "$FOLDER" | sort -h | tail -n 15
    env: {FOLDER: '${{ params.path }}'}
    timeout: 5m
    next: short_of_space
    on_failure: short_of_space

  - id: most_files
    title: The folders with the most files
    risk: read-only
    capabilities: [cli:du, cli:sort, cli:tail]
    shell: du -x --inodes --max-depth=2 -- "$FOLDER" | sort -n | tail -n 15
    env: {FOLDER: '${{ params.path }}'}
    timeout: 5m
    next: short_of_inodes
    on_failure: short_of_inodes

  - id: healthy
    end: success
    body: >-
      ${{ steps.space.percent }}% of the space and ${{ steps.inodes.percent }}% of the inodes are in
      use, both below ${{ params.threshold }}%.

  - id: short_of_space
    end: escalated
    body: >-
      ${{ steps.space.percent }}% of the space is in use. If old logs fill it, run
      std/old-logs-reclaim. If the folders do not add up, look for deleted files that are still open.

  - id: short_of_inodes
    end: escalated
    body: ${{ steps.inodes.percent }}% of the inodes are in use. Find what makes so many files.

  - id: unreadable
    end: failed
    body: ${{ params.path }} could not be measured. Check that it exists and that its mount answers.
