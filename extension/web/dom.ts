// Building a page. All text goes in as text, never as markup.

declare function acquireVsCodeApi(): { postMessage(message: unknown): void };

export const host = acquireVsCodeApi();

export type Child = Node | string | number | false | null | undefined;

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

/** The second half of a double click does nothing, as another button may have moved under the pointer. */
export function button(label: string, run: () => unknown, className = ""): HTMLButtonElement {
  return element("button", { className, onclick: (event) => void (event.detail < 2 && run()) }, label);
}

/** `options` has each value with its label. */
export function select(
  label: string,
  options: Record<string, string>,
  run: (value: string) => unknown,
): HTMLSelectElement {
  const choices = Object.entries(options).map(([value, text]) => element("option", { value }, text));
  const made: HTMLSelectElement = element("select", { ariaLabel: label, onchange: () => run(made.value) }, ...choices);
  return made;
}

export function listen<T>(receive: (message: T) => void): void {
  window.addEventListener("message", (event: MessageEvent<T>) => receive(event.data));
}
