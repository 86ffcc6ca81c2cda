# A promptfoo config, which evalens opens as it is. It runs offline. Its JavaScript needs Node.js.
description: Labels support tickets

providers:
  - id: file://labeller.py
    label: rules

prompts:
  - label: terse
    raw: "Label this ticket: {{ ticket }}"

defaultTest:
  assert:
    - type: is-json
      value: {type: object, required: [team, urgent]}

tests:
  - description: Money goes to billing
    vars:
      # A list makes one test of each item.
      ticket: [I was charged twice., Where is my refund?]
    assert:
      - {type: equals, value: billing, transform: JSON.parse(output).team}

  - description: An outage is urgent
    vars:
      ticket: The site is down for everyone.
    assert:
      - type: javascript
        value: JSON.parse(output).urgent
      - {type: not-icontains, value: billing}

  - file://tickets.csv
