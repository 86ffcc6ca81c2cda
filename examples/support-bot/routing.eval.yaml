description: Each ticket of a spreadsheet reaches the right team.
target: router

metrics:
  team: {confusion: true}

cases:
  - id: ticket
    each: tickets.csv
    input: "{{ text }}"
    expected: "{{ team }}"
    assert:
      - {type: equals, label: team}
