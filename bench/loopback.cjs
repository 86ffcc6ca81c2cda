// Keeps a peer on this machine. With its telemetry off, promptfoo still reports that it is off.
const net = require("node:net");

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const host = typeof first === "object" ? first.host : typeof second === "string" ? second : undefined;
  if (host === undefined || ["127.0.0.1", "::1", "localhost"].includes(host)) return connect.apply(this, given);
  process.nextTick(() => this.destroy(new Error(`The benchmark does not connect to ${host}.`)));
  return this;
};
