schema: 1
publisher: acme
slug: note
version: 1.0.0
title: Print a note
params:
  text: {type: string, pattern: '[a-z ]+', default: all is well}
steps:
  - {id: print, risk: read-only, capabilities: [cli:echo], run: [echo, '${{ params.text }}'], on_failure: silent}
  - {id: done, end: success}
  - {id: silent, end: failed}
