schema: 1
version: 1.1.1
rehearsals:
  - name: the new limit does not help, and the old is put back once the data has shrunk
    params: {url: 'redis://cache.example:6379', new_limit_mb: 2048}
    script:
      - {step: measure, stdout: ['used_memory:1073741824', 'total_system_memory:8589934592',
          'maxmemory:1073741824', 'maxmemory_policy:noeviction']}
      - {step: largest}
      - &same {step: unchanged, stdout: [maxmemory, '1073741824']}
      - {step: raise, gate: approve}
      - *same
      - {step: raise, stdout: OK}
      - {step: verify, stdout: ['used_memory:2147483648', 'maxmemory:2147483648']}
      - {step: lower/fits, stdout: ['used_memory:104857600', 'maxmemory:2147483648']}
      - {step: lower/set, command: maxmemory 1073741824, stdout: OK}
    outcome: escalated
    at: not_recovered
    undoable: []
