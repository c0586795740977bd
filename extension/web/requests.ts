// The page's calls to the extension.

import type { Requests, ToPage } from "../src/protocol";
import { host, listen } from "./dom";

export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: string | undefined,
  ) {
    super(message);
  }
}

const waiting = new Map<number, (reply: ToPage) => void>();
let last = 0;

listen((message: ToPage) => {
  waiting.get(message.id ?? 0)?.(message);
  waiting.delete(message.id ?? 0);
});

export function ask<N extends keyof Requests>(
  cwd: string | undefined,
  name: N,
  params: Requests[N][0],
): Promise<Requests[N][1]> {
  host.postMessage({ id: ++last, cwd, name, params });
  return new Promise((resolve, reject) =>
    waiting.set(last, ({ result, error, code }) =>
      error === undefined ? resolve(result as Requests[N][1]) : reject(new Refusal(error, code)),
    ),
  );
}
