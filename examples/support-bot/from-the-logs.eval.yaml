description: Real conversations that went wrong. Each stays visible until it is fixed, and warns once it passes.
target: bot

cases:
  - id: two-questions-at-once
    xfail: The bot answers only the first topic that it recognises.
    metadata: {log: support.log, request: 7f3a9c}
    input: My parcel never came. How do I get a refund, and is shipping free next time?
    assert:
      - type: contains-all
        value: [14 days, 50 euros]

  - id: in-french
    skip: French is not supported yet.
    input: Combien de temps prend un remboursement ?
    assert:
      - type: contains
        value: 14 jours
