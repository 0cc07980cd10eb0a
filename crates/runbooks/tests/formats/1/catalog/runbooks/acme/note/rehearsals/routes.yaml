schema: 1
version: 1.0.0
rehearsals:
  - {name: it is printed, params: {text: hello}, script: [{step: print, command: echo hello, stdout: hello}], outcome: success}
  - {name: it is not, script: [{step: print, exit: 1}], outcome: failed, at: silent}
