// Reading a past session from the daemon.

import type { Daemon } from "./daemon";
import type { Methods, Requests } from "./protocol";
import { oneLine } from "./text";

/** Some of its passages, and its digest. `recall` skips the digest too when it is given an offset. */
export async function readSession(daemon: Daemon, cwd: string, part: Requests["read"][0]): Promise<Methods["recall"]> {
  const recall = (offset: number, limit: number) =>
    daemon.call("recall", cwd, { mode: "digest", session: part.session, offset, limit });
  const page = await recall(part.offset, part.limit);
  return part.offset ? { ...page, digests: (await recall(0, 1)).digests } : page;
}

/** The offset of the passage in which the user said it, if that is still kept. */
export async function findQuote(
  daemon: Daemon,
  cwd: string,
  { session, quote }: Requests["find"][0],
): Promise<number | undefined> {
  const { turns } = await daemon.call("recall", cwd, { mode: "digest", session, query: quote, limit: 10 });
  // A long quote may run on into the next passage.
  const start = oneLine(quote).toLowerCase().slice(0, 30);
  const holding = turns.filter(({ text }) => oneLine(text).toLowerCase().includes(start));
  return (holding.find(({ who }) => who === "user") ?? holding[0])?.offset;
}
