description: The bot's answers to common questions.
target: bot

assert:
  - include: house-style.assert.yaml

cases:
  - id: refund-window
    tags: [smoke]
    input: How long does a refund take?
    assert:
      - type: contains
        value: 14 days
      - type: not-contains
        value: sorry
        ignore_case: true

  - id: free-shipping
    tags: [smoke]
    input: When is shipping free?
    assert:
      - type: number
        extract: '(\d+) euros'
        value: 50

  - id: stock-phrase
    input: Do you sell gift cards?
    expected: Thanks for asking! I will pass this on to a colleague.
    assert:
      - {type: levenshtein, max: 3}
      - {type: ends-with, value: colleague.}

  - id: hands-over
    vars: {product: garden gnome}
    input: "Does the {{ product }} come in blue?"
    assert:
      - type: contains-any
        value: [colleague, human]
      - type: not-contains
        value: "{{ product }}"

  # With a threshold, a case can lose a minor check and still pass, but never a required one.
  - id: password-reset
    input: I am locked out.
    threshold: 0.75
    assert:
      - {type: contains-all, value: [Account, Security], weight: 3, required: true}
      - {type: python, function: "checks.py:is_brief", value: 2}
      - {type: script, command: [python, checks.py]}

  - include: regressions.cases.jsonl
