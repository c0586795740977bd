// Draws the question whether an agent may make a change. No button has the focus until the user gives it.

import type { Note, Question } from "../src/protocol";
import { button, element, fill, host, listen } from "./dom";

listen(({ project, plan: { added, removed, digests } }: Question) => {
  const isSaving = added.length > 0;
  const answer = (isApproved: boolean) => () => host.postMessage({ isApproved });
  // A note that only gets a new key is among both.
  const [saved, gone] = [without(added, removed), without(removed, added)];
  fill(
    document.body,
    element(
      "h1",
      { role: "alert" },
      isSaving ? `Save this to the memory of ${project}?` : `Forget this in the memory of ${project}?`,
    ),
    element(
      "p",
      { className: "detail" },
      isSaving ? "An agent asks. Every agent will be told it." : "An agent asks. It goes to the trash.",
    ),
    ...(saved.length ? saved : added).map(shown),
    isSaving && gone.length > 0 && element("h2", {}, "It replaces"),
    ...gone.map(shown),
    ...digests.map(({ topic, summary }) => card(summary, `The digest of the session “${topic}”`)),
    element(
      "div",
      { className: "answers" },
      button(isSaving ? "Don't Save" : "Keep It", answer(false), "secondary"),
      button(isSaving ? "Save" : "Forget", answer(true)),
    ),
  );
});
host.postMessage({});

function without(notes: Note[], others: Note[]): Note[] {
  return notes.filter((note) => !others.some((other) => other.text === note.text && other.kind === note.kind));
}

function shown({ text, kind, key, scope }: Note): HTMLElement {
  const reach = { user: " · for all your projects", team: " · a file in the repository" }[scope] ?? "";
  return card(text, `${kind} · ${key}${reach}`);
}

function card(text: string, about: string): HTMLElement {
  return element(
    "div",
    { className: "box" },
    element("div", { className: "text" }, text),
    element("div", { className: "detail" }, about),
  );
}
