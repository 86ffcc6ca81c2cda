// A start on TASK.md. Beware that JSON.parse rounds large integers, and reads 1.0 as 1.
"use strict";

const readline = require("node:readline");

function handle(line, path) {
  return JSON.stringify({ ok: false, error: "not_implemented" });
}

readline.createInterface({ input: process.stdin }).on("line", (line) => console.log(handle(line, process.argv[2])));
