# A suite for AgentV 4. It needs no key.
name: shop
execution:
  threshold: 0.9
assertions:
  - include: ./house-style.yaml

tests:
  - id: refund
    vars: {thing: kettle}
    input: How long does the refund for my {{ thing }} take?
    assertions:
      - {type: contains, value: 14 days, required: true}
      - type: code-grader
        command: [python, is_brief.py]
        max_words: 12

  - id: order
    input: Where is A-17?
    expected_output: {status: shipped, total: 41.49, due: 04-Mar-2027}
    assertions:
      - type: tool-trajectory
        mode: exact
        expected: [{tool: get_order, args: {id: A-17}}]
      - type: field-accuracy
        fields:
          - {path: status, match: exact, weight: 2}
          - {path: total, match: numeric_tolerance, tolerance: 0.05}
          - {path: due, match: date}

  - id: remembers-name
    mode: conversation
    aggregation: min
    input: [{role: system, content: Be brief.}]
    turns:
      - input: I am Ada.
      - input: Who am I?
        assertions: [{type: contains, value: Ada}]

  - file://off-topic.jsonl
