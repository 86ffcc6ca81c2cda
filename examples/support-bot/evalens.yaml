targets:
  bot: {type: python, function: "app.py:answer"}
  agent: {type: python, function: "app.py:respond", protocol: json}
  router: {type: python, function: "app.py:route"}
  orders: {type: python, function: "app.py:get_order"}

# For the suites and datasets that name no target.
target: bot
