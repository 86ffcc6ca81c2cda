// Calls a project's JavaScript, one JSON line at a time, as worker.py calls its Python. It runs on Node 18 and later.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const [root, folder, mark] = process.argv.splice(2);
const AsyncFunction = (async () => {}).constructor;
const functions = new Map();
const modules = {};
let realRoot;
let debug;

// Node cannot move its own stdout, so a child process may still write there. The mark tells answers from that.
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);

function noteFile(file) {
  const steps = path.relative(realRoot, file).split(path.sep);
  // Node follows links, and the runner knows the project by the path that the user gave.
  const name = steps[0] === ".." || path.isAbsolute(steps.join(path.sep)) ? file : path.join(root, ...steps);
  if (!steps.includes("node_modules") && !(name in modules) && fs.existsSync(file)) {
    modules[name] = require("node:crypto").createHash("sha256").update(fs.readFileSync(file)).digest("hex");
  }
}

// Only the debugger hears of both kinds of module in every version of Node.
function watchModules() {
  debug = new (require("node:inspector").Session)();
  debug.connect();
  debug.on("Debugger.scriptParsed", ({ params: { url } }) => {
    if (url.startsWith("file:") && fileURLToPath(url) !== __filename) noteFile(fileURLToPath(url));
  });
  debug.post("Debugger.enable");
  debug.post("Debugger.setSkipAllPauses", { skip: true });
}

async function load({ module, name, body, parameters, method, construct }) {
  if (body !== undefined) {
    const requireHere = createRequire(path.join(process.cwd(), "inline.js"));
    // In a scope of its own, so that the code can declare the name itself.
    return new Function("require", `return ${new AsyncFunction(...parameters, body)}`)(requireHere);
  }
  if (!debug) watchModules();
  const exported = await import(pathToFileURL(module).href);
  // A CommonJS module is its own default export, and a compiled one has another inside that.
  const main = exported.default?.default ?? exported.default;
  let found = name === "default" ? main : (exported[name] ?? exported.default?.[name] ?? main?.[name]);
  if (method) {
    const instance = typeof found === "function" ? new found(...construct) : found;
    found = instance?.[method]?.bind(instance);
  }
  if (typeof found !== "function") {
    throw new TypeError(`${path.basename(module)} exports no ${method ? `class with ${method}` : "function"} as ${name}`);
  }
  return found;
}

function finite(_, value) {
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError(`it returned ${value}`);
  return value;
}

async function answer(question) {
  if (!realRoot) enterProject();
  if (!("arguments" in question)) {
    functions.set(question.function, await load(question));
    return {};
  }
  const started = performance.now();
  const result = await functions.get(question.function)(...question.arguments);
  const seconds = (performance.now() - started) / 1000;
  Object.keys(require.cache).filter((file) => file.endsWith(".json")).forEach(noteFile);
  return { json: JSON.stringify(result, finite) ?? "null", seconds, modules };
}

// The stack, without the frames that led into the user's code.
function describe(error) {
  const text = error?.stack ?? error;
  const lines = (typeof text === "string" ? text : require("node:util").inspect(text)).split("\n");
  const own = lines.filter((line) => !/^\s+at /.test(line) || !(line.includes(__filename) || line.includes("node:")));
  return { error: typeof error?.name === "string" ? error.name : "an error", detail: own.join("\n"), modules };
}

// An error in a timer, or in a promise that nothing awaits, belongs to the question whose code started that.
// Once that is answered it can only be printed: it must not end the worker under a later question.
const owner = new AsyncLocalStorage();
process.on("uncaughtException", (error) => {
  console.error(error);
  owner.getStore()?.(error);
});

function guardedAnswer(line) {
  return new Promise((resolve, reject) => {
    const question = JSON.parse(line);
    // Node reports a promise that was rejected and not awaited before the next turn of its loop.
    owner.run(reject, () => answer(question).then((reply) => setImmediate(resolve, reply), reject));
  });
}

// A worker that is started ahead must not hold its folder, which may be renamed or made anew before the run.
process.chdir(path.parse(process.cwd()).root);

function enterProject() {
  process.chdir(folder);
  realRoot = fs.realpathSync(root);
}

// The next question comes only once this one is answered, so a line break can only be at the end of a piece.
const pieces = [];
process.stdin.on("data", async (piece) => {
  pieces.push(piece);
  if (piece.at(-1) !== 0x0a) return;
  const reply = await guardedAnswer(Buffer.concat(pieces.splice(0))).catch(describe);
  write(`${mark}${JSON.stringify(reply)}\n`);
});
process.stdin.on("end", () => process.exit(0));
