description: Two prompts by two models, over a spreadsheet of tickets.
target: [mini, haiku]
prompts:
  terse: {file: prompts/terse.md}
  careful:
    - {role: system, content: {file: prompts/careful.md}}
    - {role: user, content: "{{ input }}"}

budget_usd: 0.25
metrics:
  pass_rate: {min: 0.85}
  team: {confusion: true}

cases:
  - id: ticket
    each: ../support-bot/tickets.csv
    input: "{{ text }}"
    expected: "{{ team }}"
    assert:
      - {type: equals, extract: 'Label: (\w+)', ignore_case: true, label: team}
