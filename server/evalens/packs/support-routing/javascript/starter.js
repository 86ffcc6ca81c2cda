// A start on TASK.md.
"use strict";

const readline = require("node:readline");

function act(observation) {
  return { finish: true };
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(JSON.stringify(act(JSON.parse(line))));
});
