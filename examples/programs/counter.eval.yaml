# This needs Docker and `docker pull python:3.12-slim`. Without them: `evalens run --backend local --trust-local`.
target:
  type: program
  candidate: counter
  command: ["{python}", main.py, "{state}/total"]
  protocol: lines
  image: python:3.12-slim

metrics:
  sums: {weight: 1}
  durability: {weight: 3}

# For `evalens audit`.
controls:
  faults:
    - name: forgets
      dimension: durability
      patch: [{file: main.py, old: saved.exists(), new: "False"}]

cases:
  - id: adds
    turns:
      - input_json: {add: 2}
      - input_json: {add: 3}
        assert: [{type: compare, by: json, value: {total: 5}, label: sums}]

  - id: survives-a-kill
    turns:
      - input_json: {add: 2}
        then: kill
      - input_json: {add: 0}
        assert: [{type: compare, by: json, value: {total: 2}, label: durability}]
