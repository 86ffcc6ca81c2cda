# `evalens audit` shows that the reference passes, and that each of these faults is noticed.
controls:
  reference: {candidate: reference}
  faults:
    - name: ack-without-work
      dimension: basic
      patch: [{file: main.js, old: "handle(parse(line))", new: "JSON.stringify({ ok: true })"}]
    - name: memory-only
      dimension: persistence
      patch: [{file: main.js, old: "  save();", new: ""}]
    - name: partial-batch
      dimension: transactions
      patch:
        - file: main.js
          old: commit(operations.map(changeOf));
          new: for (const one of operations) commit([changeOf(one)]);
    - name: cas-always-wins
      dimension: compare_swap
      patch: [{file: main.js, old: "data.get(keyOf(request)) === expected", new: "true"}]
    - name: boolean-equals-one
      dimension: compare_swap
      patch:
        - file: main.js
          old: data.get(keyOf(request)) === expected
          new: data.get(keyOf(request))?.replaceAll("true", "1") === expected.replaceAll("true", "1")
    - name: delete-noop
      dimension: basic
      patch: [{file: main.js, old: "data.delete(key)", new: key}]
    - name: accept-nonstring-keys
      dimension: validation
      patch: [{file: main.js, old: 'typeof key !== "string"', new: "false"}]
    - name: commit-on-exit
      dimension: crash_recovery
      patch: [{file: main.js, old: "  save();", new: '  process.removeListener("exit", save).on("exit", save);'}]
