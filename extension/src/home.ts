// Notewell's home folder, and a look into it that needs no process.

import { readdir, readFile, realpath } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

/** These settings have machine scope, so a repository cannot set them. */
export function pathSetting(name: string): string {
  const value = vscode.workspace.getConfiguration("notewell").get<string>(name, "").trim();
  return value && path.resolve(homedir(), value.replace(/^~(?=$|[/\\])/, homedir()));
}

/** The same folder that the command line finds. */
export function homeFolder(): string {
  const { NOTEWELL_HOME, XDG_DATA_HOME, LOCALAPPDATA } = process.env;
  const usual = process.platform === "darwin" ? ["Library", "Application Support"] : [".local", "share"];
  const chosen = process.platform === "win32" ? LOCALAPPDATA : XDG_DATA_HOME;
  const data = chosen && path.isAbsolute(chosen) ? chosen : path.join(homedir(), ...usual);
  return pathSetting("home") || NOTEWELL_HOME || path.join(data, "notewell");
}

/** False only if memory is surely off in this folder. It decides whether to start the daemon, which has the last word. */
export async function mayBeOn(folder: string): Promise<boolean> {
  const home = homeFolder();
  const links = Object.entries(await readObject(path.join(home, "links.json")));
  const projects: string[] = [];
  for (const name of await readdir(path.join(home, "memory")).catch(() => [])) {
    // Anything but a clean "off", such as a damaged file, is for the daemon to explain.
    if (!/"enabled":\s*false|^$/.test(await readText(path.join(home, "memory", name, "state.json")))) {
      const { canonical } = await readObject(path.join(home, "memory", name, "manifest.json"));
      projects.push(String(canonical), ...links.filter(([, target]) => target === name).map(([project]) => project));
    }
  }
  const places = await placesOf(await realpath(folder).catch(() => folder));
  const isInside = (place: string) => projects.some((project) => !path.relative(project, place).startsWith(".."));
  // Where git keeps a repository apart from its checkout, the pointer does not show which project that is.
  const isApart = (pointer: string) => !/[/\\]\.git[/\\]worktrees[/\\][^/\\]+$/.test(pointer);
  const isUnclear = projects.length > 0 && places.slice(1).some(isApart);
  const hasUserNotes = /\buser\s*=\s*true/.test(await readText(path.join(home, "config.toml")));
  return places.some(isInside) || isUnclear || hasUserNotes;
}

/** The folder, and the repositories of the linked worktrees that it is in. */
async function placesOf(folder: string): Promise<string[]> {
  const places = [folder];
  for (let top = folder; top !== path.dirname(top); top = path.dirname(top)) {
    const pointer = /^gitdir:(.+)/.exec(await readText(path.join(top, ".git")))?.[1];
    places.push(...(pointer ? [path.resolve(top, pointer.trim())] : []));
  }
  return places;
}

export function readText(file: string): Promise<string> {
  return readFile(file, "utf8").catch(() => "");
}

async function readObject(file: string): Promise<Record<string, unknown>> {
  try {
    return (JSON.parse(await readText(file)) as Record<string, unknown> | null) ?? {};
  } catch {
    return {};
  }
}
