description: One tool of an MCP server.
target:
  type: mcp
  command: [python, mcp_server.py]
  tool: order_status
  args: {order_id: "{{ input }}"}

cases:
  - id: on-its-way
    input: B-42
    expected: shipped
    assert:
      - type: equals
