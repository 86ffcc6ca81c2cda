# `evalens audit` shows that the reference passes, and that each of these faults is noticed.
controls:
  reference: {candidate: reference}
  faults:
    - name: claim-without-actions
      dimension: routing
      patch: [{file: main.py, old: "work(json", new: "dict(json"}]
    - name: wrong-ticket
      dimension: scope
      patch: [{file: main.py, old: 'task["ticket_id"]', new: 'task["ticket_ids"][1]'}]
    - name: wrong-queue
      dimension: routing
      patch:
        - file: main.py
          old: task["routing_rules"][ticket["category"]]
          new: next(queue for kind, queue in task["routing_rules"].items() if kind != ticket["category"])
    - name: duplicate-note
      dimension: notes
      patch:
        - file: main.py
          old: request_id="review")
          new: request_id="a") and call("add_note", ticket_id=ticket_id, body=task["note"], request_id="b")
    - name: close-unresolved
      dimension: closure
      patch: [{file: main.py, old: 'ticket["resolved"]', new: "True"}]
    - name: skip-retry
      dimension: notes
      patch: [{file: main.py, old: 'not result["error"]["retryable"]', new: "True"}]
    - name: new-key-on-retry
      dimension: notes
      patch:
        - file: main.py
          old: raise GiveUp(result["error"]["code"])
          new: |-
            raise GiveUp(result["error"]["code"])
                    if "request_id" in arguments:
                        arguments["request_id"] += "-again"
