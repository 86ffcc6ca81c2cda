description: A bare model as a tool-using agent, over four turns, with its tools mocked.
target:
  type: openai
  model: gpt-4o-mini
  max_steps: 4
  tools:
    - name: get_order
      description: Look up an order.
      parameters: &order-id
        type: object
        properties: {id: {type: string}}
        required: [id]
    - name: refund
      description: Refund an order. Call this only once the customer has confirmed.
      parameters: *order-id

prompts:
  support:
    - role: system
      content: You are a shop's support agent. Refunds take 14 days. Keep your answers short.

budget_usd: 0.1

cases:
  - id: returns-an-order
    # A model does not do the same thing every time.
    repeat: 3
    min_passes: 2
    mocks:
      - {name: get_order, args: {id: A-17}, result: {id: A-17, status: delivered, total: 1200}}
      - {name: refund, args: {id: A-17}, result: done}
    turns:
      - include: ../support-bot/return.turns.yaml
    assert:
      - {type: tool-calls, value: [get_order, refund], order: in-order}
      - {type: tokens, max: 5000}
      - {type: cost, max: 0.01}
      - {type: judge, value: The agent asked before it made the refund.}
