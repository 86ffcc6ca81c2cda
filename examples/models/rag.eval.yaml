description: A retrieval service, judged against the sources that it found.
target:
  type: http
  url: http://127.0.0.1:8765/chat
  body: {message: "{{ input }}", session_id: "{{ session }}"}
  response: {output: $.answer}

before_all: python ../support-bot/server.py start
after_all: python ../support-bot/server.py stop

assert:
  - type: judge
    context: $.sources
    value:
      - States no fact that the context does not support.
      - Answers the question that was asked.

cases:
  - id: refund-window
    input: How long does a refund take?
    assert:
      # This is free, so it runs first. If it fails, no judge is paid.
      - {type: contains, value: 14 days}

  - id: password
    input: I forgot my password.
    expected: Reset your password in the Security part of your account.
    assert:
      - {type: similar, min_score: 0.6}
