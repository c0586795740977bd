// Installing the wheel with the releases that the lock names.

import { readFile } from "node:fs/promises";
import { run, RunError } from "./run";

/**
 * An older system may have no build of a locked release, and then takes the newest releases that it has.
 * Any other failure stands. `source` is pip's options for where packages come from.
 */
export async function installLocked(python: string, wheel: string, lock: string, source: string[]): Promise<void> {
  const options = ["--no-input", "--disable-pip-version-check", "--only-binary=:all:", ...source];
  const pip = (...words: string[]) => run([python, "-I", "-m", "pip", ...words, ...options]);
  // Compiling every module in advance would double the wait.
  const install = ["install", "--no-compile", wheel];
  try {
    await pip(...install, "--constraint", lock);
  } catch (error) {
    // pip fails in the same way when the index is out of reach. So it only counts if the index then lists
    // builds of the package for this system, and the locked release is not among them.
    const named = error instanceof RunError ? wordsOf(`${error.stdout} ${error.message}`) : [];
    const pins = wordsOf(await readFile(lock, "utf8")).filter((word) => /.==./.test(word) && named.includes(word));
    for (const [name = "", version = ""] of pins.map((pin) => pin.split("=="))) {
      const listing = await pip("index", "versions", name).catch(() => "");
      if (listing && !wordsOf(listing).includes(version)) {
        await pip(...install);
        return;
      }
    }
    throw error;
  }
}

function wordsOf(text: string): string[] {
  return text.split(/[\s,;()]+/);
}
