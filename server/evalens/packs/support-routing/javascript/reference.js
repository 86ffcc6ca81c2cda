// Routes one ticket.
"use strict";

const readline = require("node:readline");

// Yields each call, and is resumed with its result once it has succeeded.
function* plan(task) {
  const ticket_id = task.ticket_id;
  const { ticket } = yield ["get_ticket", { ticket_id }];
  yield ["assign_queue", { ticket_id, queue: task.routing_rules[ticket.category] }];
  yield ["add_note", { ticket_id, body: task.note, request_id: "review" }];
  if (ticket.resolved) yield ["close_ticket", { ticket_id }];
}

let steps, pending;

function act({ task, result }) {
  steps ??= plan(task);
  if (result && !result.ok) {
    // The call may have taken effect, so it is sent again exactly as it was.
    return result.error.retryable ? pending : { finish: true, message: `Gave up: ${result.error.code}.` };
  }
  const { done, value } = steps.next(result);
  if (done) return { finish: true, message: "The ticket is routed." };
  pending = { tool: value[0], arguments: value[1] };
  return pending;
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(JSON.stringify(act(JSON.parse(line))));
});
