/** What passes between the panel's page and the extension. */

import type { Host } from "#page/types";

export interface Call {
  id: number;
  method: keyof Host;
  params: unknown[];
}

export type Message =
  | { id: number; answer?: unknown; error?: string }
  | { refresh: true }
  | { show: string; case?: string };
