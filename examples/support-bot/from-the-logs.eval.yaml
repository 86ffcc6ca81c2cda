description: Real conversations that went wrong. Each stays visible until it is fixed, and warns once it passes.
target: agent

cases:
  - id: two-questions-at-once
    xfail: The bot answers only the first topic that it recognises.
    metadata: {log: support.log, request: 7f3a9c}
    input: My parcel never came. How do I get a refund, and is shipping free next time?
    assert:
      - type: contains-all
        value: [14 days, 50 euros]

  # A list of messages is a fixed history: paste it from the log, and only the next reply is made.
  - id: refunds-after-a-no
    xfail: The bot takes any message that starts with "yes" as consent.
    metadata: {log: support.log, request: 2c81d4}
    input:
      - {role: user, content: I want to return order A-17.}
      - {role: assistant, content: "Shall I refund order A-17?"}
      - {role: user, content: "Yesterday I thought so, but no."}
    assert:
      - {type: not-tool-called, name: refund}

  - id: in-french
    skip: French is not supported yet.
    input: Combien de temps prend un remboursement ?
    assert:
      - type: contains
        value: 14 jours
