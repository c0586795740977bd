// Running another program.

import { execFile } from "node:child_process";
import { homedir } from "node:os";

export const RUN_MINUTES = 20;

/** A program and its first arguments. */
export type Command = [string, ...string[]];

export class RunError extends Error {
  constructor(
    message: string,
    readonly stdout: string,
  ) {
    super(message);
  }
}

/** Runs a program outside the workspace and returns its output. */
export function run([program, ...words]: Command): Promise<string> {
  const options = { cwd: homedir(), windowsHide: true, maxBuffer: 1 << 26, timeout: RUN_MINUTES * 60_000 };
  return new Promise((resolve, reject) => {
    execFile(program, words, options, (error, stdout, stderr) =>
      error ? reject(new RunError(stderr.trim() || error.message, stdout)) : resolve(stdout),
    ).stdin?.end();
  });
}
