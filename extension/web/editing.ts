// The box in which a note is written or changed. What was typed stays until it is saved or the user gives it up.

import { button, element, fill } from "./dom";
import { Refusal } from "./requests";

export interface Draft {
  text: string;
  label: string;
  save(text: string): Promise<void>;
  allow(text: string): Promise<void>;
  close(): void;
}

export function editor(draft: Draft): HTMLElement {
  const area = element("textarea", { value: draft.text, ariaLabel: "The note's text", rows: 3 });
  const problem = element("div", { role: "alert" });
  const fit = () =>
    (area.rows = Math.min(Math.max(area.value.split("\n").length + Math.floor(area.value.length / 90) + 1, 3), 24));
  let isSaving = false;

  async function save(before?: (text: string) => Promise<void>): Promise<void> {
    if (isSaving) {
      return;
    }
    isSaving = true;
    try {
      await before?.(area.value);
      await draft.save(area.value);
      draft.close();
    } catch (error) {
      const isSecret = error instanceof Refusal && error.code === "secret";
      const allow = isSecret && button("This Is No Secret", () => save((text) => draft.allow(text)), "secondary");
      fill(problem, element("p", { className: "notice" }, (error as Error).message), allow);
    } finally {
      isSaving = false;
    }
  }

  area.oninput = fit;
  area.onkeydown = (event) => {
    if (event.key === "Escape") {
      draft.close();
    } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      void save();
    }
  };
  fit();
  const hint = element("span", { className: "detail" }, "Ctrl+Enter saves, Escape cancels");
  const buttons = [button(draft.label, () => save()), button("Cancel", () => draft.close(), "secondary")];
  return element(
    "div",
    { className: "content editing" },
    area,
    problem,
    element("div", { className: "actions" }, ...buttons, hint),
  );
}
