description: What the agent remembers. It reports its own calls, tokens and cost.
target: agent
budget_usd: 0.01

# Here a real suite would reset its database, and keep the logs of each case.
before_each: python -c "print('reset')"
after_each: {run: python -c "print('saved')", timeout: 10}

cases:
  - id: remembers-the-order
    # The score is that of the worst turn.
    aggregation: min
    turns:
      - input: Where is order B-42?
        expected: Order B-42 is shipped.
        assert: [{type: equals}]
      - input: I want to return it.
        assert: [{type: contains, value: B-42}]
    assert:
      - {type: tokens, max: 100}
      - {type: cost, max: 0.001}

  - id: asks-again-once-it-has-forgotten
    # Only one earlier turn is sent.
    window: 1
    turns:
      - input: Where is order B-42?
      - input: What does postage cost?
      - input: I want to return it.
        assert: [{type: contains, value: Which order}]
