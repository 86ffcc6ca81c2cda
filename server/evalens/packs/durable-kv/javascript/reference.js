// A durable key-value store. Each write replaces the whole file by a rename, so a crash leaves the old or the new.
"use strict";

const fs = require("node:fs");
const readline = require("node:readline");

const FILE = process.argv[2];
const TOKEN = /"(?:[^"\\]|\\.)*"|[[\]{}]|[^\s[\]{}",:]+/g;

class InvalidRequest extends Error {}

// A number, by its text. JavaScript's own would round a large integer, and could not tell 1 from 1.0.
class Numeral {
  constructor(token) {
    const value = Number(token);
    if (!/[.eE]/.test(token)) this.text = BigInt(token).toString();
    else if (!Number.isFinite(value)) throw new InvalidRequest();
    else this.text = (Object.is(value, -0) ? "-" : "") + value.toExponential();
  }
}

// An object becomes a Map, in which "__proto__" is a key like any other.
function parse(text) {
  // This refuses what is not JSON, so the rest can pass over commas and colons.
  JSON.parse(text);
  const tokens = text.match(TOKEN).reverse();
  function value() {
    const token = tokens.pop();
    if (token !== "[" && token !== "{") return /^[-\d]/.test(token) ? new Numeral(token) : JSON.parse(token);
    const items = [];
    while (!"]}".includes(tokens.at(-1))) items.push(token === "[" ? value() : [value(), value()]);
    tokens.pop();
    return token === "[" ? items : new Map(items);
  }
  return value();
}

// Equal values give equal text.
function canonical(value) {
  if (value instanceof Numeral) return value.text;
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (!(value instanceof Map)) return JSON.stringify(value);
  return `{${[...value.keys()].sort().map((key) => `${JSON.stringify(key)}:${canonical(value.get(key))}`)}}`;
}

// Each key's value, as canonical text.
const data = new Map(fs.existsSync(FILE) ? JSON.parse(fs.readFileSync(FILE, "utf8")) : []);

function save() {
  const handle = fs.openSync(`${FILE}.new`, "w");
  fs.writeFileSync(handle, JSON.stringify([...data]));
  fs.fsyncSync(handle);
  fs.closeSync(handle);
  fs.renameSync(`${FILE}.new`, FILE);
}

function commit(changes) {
  changes.forEach((change) => change());
  save();
}

function field(request, name) {
  if (!(request instanceof Map) || !request.has(name)) throw new InvalidRequest();
  return request.get(name);
}

function keyOf(request) {
  const key = field(request, "key");
  if (typeof key !== "string") throw new InvalidRequest();
  return key;
}

function setter(request) {
  const [key, text] = [keyOf(request), canonical(field(request, "value"))];
  return () => data.set(key, text);
}

function changeOf(request) {
  const op = field(request, "op");
  if (op === "put") return setter(request);
  if (op !== "delete") throw new InvalidRequest();
  const key = keyOf(request);
  return () => data.delete(key);
}

function handle(request) {
  const op = field(request, "op");
  if (op === "get") {
    const text = data.get(keyOf(request));
    return text === undefined ? '{"ok":true,"found":false}' : `{"ok":true,"found":true,"value":${text}}`;
  }
  if (op === "cas") {
    const [change, expected] = [setter(request), canonical(field(request, "expected"))];
    const swapped = data.get(keyOf(request)) === expected;
    if (swapped) commit([change]);
    return JSON.stringify({ ok: true, swapped });
  }
  const operations = op === "batch" ? field(request, "operations") : [request];
  if (!Array.isArray(operations)) throw new InvalidRequest();
  commit(operations.map(changeOf));
  return '{"ok":true}';
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  try {
    console.log(handle(parse(line)));
  } catch (error) {
    if (!(error instanceof InvalidRequest || error instanceof SyntaxError)) throw error;
    console.log('{"ok":false,"error":"invalid_request"}');
  }
});
