// The box in which a note is written or changed.

import type { Draft, Writing } from "../src/protocol";
import { button, element, fill } from "./dom";
import { inline } from "./markdown";
import { Refusal, ask } from "./requests";

interface Host {
  label: string;
  /** The id of the note that is now in the place of the draft's. */
  newer(): string | undefined;
  typed(draft: Draft): void;
  save(writing: Writing): Promise<void>;
  putAside(): void;
  discard(): void;
}

export function editor(draft: Draft, host: Host): HTMLElement {
  const area = element("textarea", { value: draft.text, ariaLabel: "The note's text", rows: 3 });
  const placeholder = 'run "git push main", edit "db/**", write "console.log(" in "src/**"';
  const when = element("input", { type: "text", value: draft.when, placeholder });
  const problem = element("div", { role: "alert" });
  const whole = () => (when.value.trim() ? `${area.value.trimEnd()} [when: ${when.value.trim()}]` : area.value);
  const fit = () =>
    (area.rows = Math.min(Math.max(area.value.split("\n").length + Math.floor(area.value.length / 90) + 1, 3), 20));
  let isSaving = false;

  async function save(id: string | undefined, isAllowed = false): Promise<void> {
    if (isSaving) {
      return;
    }
    isSaving = true;
    fill(problem);
    try {
      const text = whole();
      await (isAllowed && ask(draft.cwd, "allow", text));
      await host.save({ name: draft.name, text, id, pending: draft.pending, kind: draft.kind });
    } catch (error) {
      const code = error instanceof Refusal ? error.code : undefined;
      const [isGone, newer] = [code === "changed" || code === "not_found", host.newer()];
      const message = isGone
        ? "That note has changed or gone since you began. Your text is not saved yet."
        : (error as Error).message;
      fill(
        problem,
        element("p", { className: "notice" }, inline(message)),
        element(
          "div",
          { className: "bar" },
          code === "secret" && button("This Is No Secret", () => save(id, true), "secondary"),
          isGone && newer && button("Replace the Note Above", () => save(newer), "secondary"),
          isGone && button("Save as a New Note", () => save(undefined), "secondary"),
        ),
      );
    } finally {
      isSaving = false;
    }
  }

  area.oninput = when.oninput = () => {
    fit();
    host.typed({ ...draft, text: area.value, when: when.value, isTouched: true });
  };
  fit();
  const onkeydown = (event: KeyboardEvent) => {
    if (event.key === "Escape" && !event.isComposing) {
      host.putAside();
    } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      void save(draft.id);
    }
  };
  const hint = element("span", { className: "detail" }, "Ctrl+Enter saves. Escape keeps it for later.");
  const buttons = [button(host.label, () => save(draft.id)), button("Discard", () => host.discard(), "secondary")];
  return element(
    "div",
    {
      className: "editing",
      tabIndex: -1,
      role: "group",
      ariaLabel: draft.id ? "Edit the note" : "New note",
      onkeydown,
    },
    area,
    element("label", { className: "detail when" }, "Calls that would break it", when),
    problem,
    element("div", { className: "bar" }, ...buttons, hint),
  );
}
