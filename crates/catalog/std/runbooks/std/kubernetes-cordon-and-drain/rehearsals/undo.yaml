schema: 1
version: 1.1.1
rehearsals:
  - name: the drain is denied, and the cordon undone
    params: {node: a}
    script:
      - &open {step: inspect, stdout: "cordoned: "}
      - &room {step: room, stdout: "open: b"}
      - {step: preview}
      - {step: cordon_until_uncordoned, gate: approve}
      - *open
      - *room
      - {step: preview}
      - {step: cordon_until_uncordoned}
      - {step: pods}
      - {step: still_room, stdout: "open: b"}
      - {step: drain, gate: deny}
      - {step: reopen}
    outcome: incomplete
    undoable: []
