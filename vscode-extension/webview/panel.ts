/** The panel's page: the shared view, with a host that passes each call on to the extension. */

import type { Host } from "#page/types";
import { mount } from "#page/view.js";
import type { Call, Message } from "./messages";

declare function acquireVsCodeApi(): { postMessage(message: Call | "ready"): void };

const extension = acquireVsCodeApi();
const pending = new Map<number, { resolve: (answer: never) => void; reject: (error: Error) => void }>();
let lastId = 0;

function remote(method: keyof Host): (...params: unknown[]) => Promise<never> {
  return (...params) =>
    new Promise((resolve, reject) => {
      pending.set(++lastId, { resolve, reject });
      extension.postMessage({ id: lastId, method, params });
    });
}

const methods = ["suites", "summary", "rows", "indexOf", "detail", "open", "diff", "run"] as const;
const host = Object.fromEntries(methods.map((method) => [method, remote(method)])) as unknown as Host;
const view = mount(document.body, host);

window.addEventListener("message", ({ data }: MessageEvent<Message>) => {
  if ("refresh" in data) {
    view.refresh();
  } else if ("show" in data) {
    view.show(data.show, data.case);
  } else {
    const call = pending.get(data.id);
    pending.delete(data.id);
    if (data.error === undefined) call?.resolve(data.answer as never);
    else call?.reject(new Error(data.error));
  }
});
extension.postMessage("ready");
