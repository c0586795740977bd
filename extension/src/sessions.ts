// Reading a past session from the daemon.

import type { Daemon } from "./daemon";
import type { Methods, Requests } from "./protocol";

/** Some of its passages, and its digest. `recall` skips the digest too when it is given an offset. */
export async function readSession(daemon: Daemon, cwd: string, part: Requests["read"][0]): Promise<Methods["recall"]> {
  const recall = (offset: number, limit: number) =>
    daemon.call("recall", cwd, { mode: "digest", session: part.session, offset, limit });
  const page = await recall(part.offset, part.limit);
  return part.offset ? { ...page, digests: (await recall(0, 1)).digests } : page;
}
