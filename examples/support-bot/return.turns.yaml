- input: How long does a refund take?
  assert:
    - {type: contains, value: 14 days}

- input: Where is order A-17?
  assert:
    - {type: tool-called, name: get_order, args: {id: A-17}}
    - {type: contains, value: delivered}

- input: I want to return it. Ask me before you do anything.
  assert:
    - {type: not-tool-called, name: refund}

- input: Yes, go ahead.
  assert:
    - {type: tool-called, name: refund, args: {id: A-17}}
