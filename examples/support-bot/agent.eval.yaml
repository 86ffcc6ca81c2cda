description: A tool-using agent behind HTTP, over four turns.
target:
  type: http
  url: http://127.0.0.1:8765/chat
  body: {message: "{{ input }}", session_id: "{{ session }}"}
  response: {output: $.answer, tool_calls: $.steps}

before_all: python server.py start
after_all: python server.py stop

cases:
  - id: returns-an-order
    on_turn_failure: stop
    turns:
      - include: return.turns.yaml
    assert:
      - type: tool-calls
        value: [get_order, refund]
      - type: latency
        max: 5

  - id: forgets-other-customers
    turns:
      - input: Hello!
      - input: I would like to return something.
        assert:
          - {type: contains, value: Which order}
    assert:
      - {type: tool-calls, max: 0}
