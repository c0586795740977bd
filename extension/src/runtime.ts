// Finding the `notewell` program, or building a private one from the bundled wheel.

import { existsSync } from "node:fs";
import { mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { homeFolder, pathSetting, readText } from "./home";
import { installLocked } from "./pip";
import { type Command, run, RUN_MINUTES } from "./run";

const WINDOWS = process.platform === "win32";
const PYTHONS = ["python3", "python3.14", "python3.13", "python3.12", "python3.11", "python", "py"];

export class Runtime {
  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** The setting first, then the PATH if that one is new enough, then our own environment, brought up to date. */
  async find(): Promise<Command | undefined> {
    const chosen = pathSetting("path");
    if (chosen && !existsSync(chosen)) {
      throw new Error(`The setting notewell.path names ${chosen}, which does not exist. Correct it or clear it.`);
    }
    const installed = chosen || onPath("notewell");
    const version = installed && (await run([installed, "--version"]).catch(() => ""));
    if (installed && (chosen || this.isCurrent(version))) {
      return [installed];
    }
    const built = await readText(this.stamp);
    if (!built) {
      return undefined;
    }
    return this.isCurrent(built) && existsSync(this.python) ? this.command : this.build();
  }

  async build(): Promise<Command> {
    const options = { location: vscode.ProgressLocation.Notification, title: "Setting up Notewell" };
    await vscode.window.withProgress(options, async (progress) => {
      const lock = `${this.folder}.lock`;
      await mkdir(path.dirname(lock), { recursive: true, mode: 0o700 });
      while (!(await takeLock(lock))) {
        progress.report({ message: "waiting for another window…" });
        await sleep(500);
      }
      try {
        if (!this.isCurrent(await readText(this.stamp)) || !existsSync(this.python)) {
          await this.install((message) => progress.report({ message }));
        }
      } finally {
        await rm(lock, { force: true });
      }
    });
    return this.command;
  }

  private async install(report: (message: string) => void): Promise<void> {
    report("creating a Python environment…");
    if (!(await isUsable(this.python)) || !existsSync(this.stamp)) {
      await run([await findPython(), "-I", "-m", "venv", "--clear", this.folder]).catch((error: Error) => {
        this.log.error(error.message);
        throw new Error("Python could not create an environment. On Debian or Ubuntu, install python3-venv.");
      });
    }
    report("installing packages…");
    const bundled = this.context.asAbsolutePath("bundled");
    const wheel = (await readdir(bundled)).find((name) => name.endsWith(".whl")) ?? "";
    const wheelhouse = pathSetting("wheelhouse");
    const source = wheelhouse ? ["--no-index", "--find-links", wheelhouse] : ["--retries", "1"];
    const lock = path.join(bundled, "requirements.lock");
    await installLocked(this.python, path.join(bundled, wheel), lock, source).catch((error: Error) => {
      this.log.error(error.message);
      throw new Error(
        "The packages could not be installed. Check your network, or set notewell.wheelhouse to a folder of wheels.",
      );
    });
    await writeFile(this.stamp, this.version);
  }

  private isCurrent(found: string): boolean {
    const version = /\d+\.\d+\.\d+/.exec(found)?.[0];
    return version !== undefined && version.localeCompare(this.version, "en", { numeric: true }) >= 0;
  }

  private get version(): string {
    return (this.context.extension.packageJSON as { version: string }).version;
  }

  /** Not in the extension's folder, whose name changes with every upgrade: other agents' hooks point here. */
  private get folder(): string {
    return path.join(homeFolder(), "runtime");
  }

  private get stamp(): string {
    return path.join(this.folder, "notewell-version");
  }

  private get python(): string {
    return path.join(this.folder, ...(WINDOWS ? ["Scripts", "python.exe"] : ["bin", "python"]));
  }

  private get command(): Command {
    return [this.python, "-E", "-P", "-m", "notewell"];
  }
}

/** The setting first, then the PATH, then whatever uv knows of. */
async function findPython(): Promise<string> {
  const chosen = pathSetting("python");
  const uv = chosen ? "" : onPath("uv");
  const candidates = chosen ? [chosen] : PYTHONS.map(onPath);
  candidates.push(uv && (await run([uv, "python", "find", "--no-project", ">=3.11"]).catch(() => "")).trim());
  for (const candidate of candidates) {
    if (candidate && (await isUsable(candidate))) {
      return candidate;
    }
  }
  throw new Error(
    "Notewell needs Python 3.11 or newer. Install it from python.org, or name it in the setting notewell.python.",
  );
}

function isUsable(python: string): Promise<boolean> {
  return run([python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]).then(
    () => true,
    () => false,
  );
}

/** Relative entries of the PATH are skipped, as they could lead into a repository. */
function onPath(name: string): string {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, WINDOWS ? `${name}.exe` : name)).find(existsSync) ?? "";
}

/** One window builds at a time. The lock of a window that has closed, or hangs, is taken over. */
async function takeLock(file: string): Promise<boolean> {
  try {
    await writeFile(file, String(process.pid), { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") {
      throw error;
    }
  }
  const owner = Number(await readText(file));
  const age = Date.now() - ((await stat(file).catch(() => undefined))?.mtimeMs ?? Date.now());
  if (age > RUN_MINUTES * 60_000 || (owner && !isAlive(owner))) {
    await rm(file, { force: true });
  }
  return false;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
