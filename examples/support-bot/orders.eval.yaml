description: Structured output. A function's result that is not text becomes JSON.
target: orders

assert:
  - type: json-schema
    file: order.schema.json

cases:
  - id: known-order
    input: A-17
    assert:
      - {type: equals, path: $.status, value: delivered}
      - {type: number, path: $.total, value: "1,200"}

  - id: unknown-order
    input: Z-99
    assert:
      - type: is-json
      - type: equals
        value: {id: Z-99, status: unknown}
