# `evalens audit` shows that the reference passes, and that each of these faults is noticed.
controls:
  reference: {candidate: reference}
  faults:
    - name: ack-without-work
      dimension: basic
      patch: [{file: main.py, old: "handle(store, json.loads(line))", new: OK}]
    - name: memory-only
      dimension: persistence
      patch: [{file: main.py, old: "whole.splitlines()", new: "[]"}]
    - name: partial-batch
      dimension: transactions
      patch:
        - file: main.py
          old: store.commit([change_of(one) for one in operations])
          new: "[store.commit([change_of(one)]) for one in operations]"
    - name: cas-always-wins
      dimension: compare_swap
      patch: [{file: main.py, old: "key in store.data and same(store.data[key], expected)", new: "True"}]
    - name: boolean-equals-one
      dimension: compare_swap
      patch: [{file: main.py, old: "same(store.data[key], expected)", new: "store.data[key] == expected"}]
    - name: delete-noop
      dimension: basic
      patch: [{file: main.py, old: "self.data.pop(key, None)", new: pass}]
    - name: accept-nonstring-keys
      dimension: validation
      patch: [{file: main.py, old: "not isinstance(key, str)", new: "False"}]
    - name: commit-on-exit
      dimension: crash_recovery
      patch:
        - {file: main.py, old: "self.sync()", new: pass}
        - {file: main.py, old: 'open(path, "a+b")', new: 'open(path, "a+b", 2**20)'}
