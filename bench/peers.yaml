channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  - just
  - go-task
  - pip: [mcp-proxy==0.13.*, audited-runbook==0.1.*, pyinfra==3.*]
