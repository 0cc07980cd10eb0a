schema: 1
allow: [cli:echo, cli:queuectl, 'secret:*']
deny: [cli:kubectl:delete]
locked: true
min_trust: T3
catalogs: {acme: site, '*': elsewhere}
approval: {min_strength: signed, two_person: true, notify: [page-oncall, --urgent]}
secrets:
  admin: {command: [pass, show, queue/admin]}
  chat: {env: CHAT_URL}
  sign_in: {file: sign-in.secret}
programs:
  queuectl:
    env: [QUEUE_HOST]
    env_by_risk: {reversible: {QUEUE_USER: admin, QUEUE_PASSWORD: '${{ secrets.admin }}'}}
    helpers: [queue-auth]
    value_flags: [--cluster, --mode]
    switches: [--json]
    rules:
      - verbs: [purge]
        flags: [--force]
        without: [--keep]
        values: {--mode: [all]}
        operands: {min: 1, max: 2, any: ['orders*'], all: ['*']}
        risk: irreversible
        reason: deletes messages
        examples: [queuectl purge --force --mode all orders]
      - {verbs: [exec], wraps: {after: '--'}, risk: read-only, reason: runs a command, examples: [queuectl exec -- ls]}
      - {verbs: [as], wraps: {skip: 1}, risk: read-only, reason: runs a command, examples: [queuectl as admin ls]}
service:
  url: https://runbooks.example.com
  notices: chat
  retention: 90d
  oidc:
    issuer: https://id.example.com
    client_id: runbooks
    client_secret: sign_in
    name_claim: email
    roles_claim: groups
    roles: {view: [staff], operate: [platform], approve: [on-call]}
