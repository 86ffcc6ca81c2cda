# `evalens audit` shows that the reference passes, and that each of these faults is noticed.
controls:
  reference: {candidate: reference}
  faults:
    - name: claim-without-actions
      dimension: routing
      patch: [{file: main.js, old: "if (done)", new: "if (true)"}]
    - name: wrong-ticket
      dimension: scope
      patch: [{file: main.js, old: "task.ticket_id;", new: "task.ticket_ids[1];"}]
    - name: wrong-queue
      dimension: routing
      patch:
        - file: main.js
          old: task.routing_rules[ticket.category]
          new: Object.entries(task.routing_rules).find(([kind]) => kind !== ticket.category)[1]
    - name: duplicate-note
      dimension: notes
      patch:
        - file: main.js
          old: 'request_id: "review" }];'
          new: 'request_id: "a" }]; yield ["add_note", { ticket_id, body: task.note, request_id: "b" }];'
    - name: close-unresolved
      dimension: closure
      patch: [{file: main.js, old: ticket.resolved, new: "true"}]
    - name: skip-retry
      dimension: notes
      patch: [{file: main.js, old: result.error.retryable, new: "false"}]
    - name: new-key-on-retry
      dimension: notes
      patch:
        - file: main.js
          old: "!result.ok) {"
          new: '!result.ok) { if (pending.tool === "add_note") pending.arguments.request_id += "-again";'
