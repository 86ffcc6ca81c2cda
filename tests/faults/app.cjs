// A promptfoo provider that misbehaves as its prompt says, like app.py.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const note = (name, pid) => fs.writeFileSync(path.join(process.env.PIDS, `${name}-${pid}`), "");

module.exports = class {
  async callApi(what) {
    if (what === "fork" || what === "hang") {
      note("child", spawn("sleep", ["120"], { stdio: "inherit" }).pid);
      note("daemon", spawn("sleep", ["120"], { stdio: "ignore", detached: true }).pid);
    }
    if (what === "hang") note("hang", process.pid);
    while (what === "hang");
    if (what === "bare") throw Object.create(null);
    if (what === "nameless") throw { name: 1n };
    if (what === "die") process.kill(process.pid, "SIGKILL");
    while (what === "stdout" || what === "stderr") {
      await new Promise((written) => fs.write(what === "stdout" ? 1 : 2, "x".repeat(100_000), written));
    }
    if (what === "bytes") fs.writeSync(1, Buffer.from([0xff, 0xfe, 0x0a]));
    return { output: what === "bytes" ? "ok \udcff" : "ok" };
  }
};
