schema: 1
publisher: std
slug: old-logs-reclaim
version: 1.0.1
title: Delete old log files from a folder
summary: >-
  Lists the old files under a folder, deletes exactly that list once a person has approved it, and
  checks that they are gone. It follows no link below the folder and stays on one file system.
  Tested against GNU findutils 4.9.0 and coreutils 9.1.
tags: [disk, logs, linux, space, cleanup]
alerts:
  - NodeFilesystemSpaceFillingUp
  - NodeFilesystemAlmostOutOfSpace
  - HostOutOfDiskSpace

params:
  dir:
    type: string
    pattern: '^(/|\./|[\w.]).*$'
    description: The folder that holds the logs.
  days:
    type: integer
    pattern: '^[0-9]{1,5}$'
    default: 14
    description: Files last changed more than this many whole days ago are old.
  name:
    type: string
    pattern: '^[^/-][^/]*$'
    default: '*'
    description: Only files whose name matches this glob, such as *.gz.

lock: old-logs/${{ params.dir }}

steps:
  - id: list
    title: The old files
    risk: read-only
    capabilities: [cli:find]
    # A list is lines, so a path with a line break in it is left alone: it would read as two.
    run: [find, -H, '${{ params.dir }}', -xdev, -mindepth, 1, -type, f, -name, '${{ params.name }}',
          -mtime, '+${{ params.days }}', -not, -path, "*[\n\r]*"]
    capture:
      files: {type: list, default: []}
    on_failure: unlisted

  - id: any
    title: Is there anything to delete?
    choose:
      - {label: There are old files, when: size(steps.list.files) > 0, next: delete}
      - {label: There are none, next: nothing_to_do}

  - id: delete
    title: Delete these files
    risk: irreversible
    capabilities: [cli:rm]
    requires_approval: true
    for_each: ${{ steps.list.files }}
    run: [rm, -f, --, '${{ item }}']
    idempotent: true
    timeout: 1h
    on_failure: some_remain

  - id: verify
    title: They are gone
    risk: read-only
    shell: |
      while IFS= read -r file || [[ $file ]]; do
        if [[ -e $file ]]; then printf 'still there: %s\n' "$file"; fi
      done
    stdin: ${{ steps.list.files }}
    expect: {stdout: ''}
    on_failure: some_remain

  - id: done
    end: success
    body: The files are gone. The space of one that a program still has open returns when it is closed.

  - id: nothing_to_do
    end: success
    body: No file under ${{ params.dir }} is more than ${{ params.days }} days old.

  - id: unlisted
    end: failed
    body: >-
      The files could not be listed, and nothing was deleted. Check that the whole folder is
      readable. If there are more than 10,000, take fewer at a time with `days` or `name`.

  - id: some_remain
    end: escalated
    body: Some of the files are still there. Check their owner, and whether the mount is read-only.
