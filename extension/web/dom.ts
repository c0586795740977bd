// Building a page. All text goes in as text, never as markup.

declare function acquireVsCodeApi(): { postMessage(message: unknown): void };

export const host = acquireVsCodeApi();

const drawn = new WeakMap<HTMLElement, string>();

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

/** Fills an element only if what it shows has changed, or a click or the focus in it would be lost. */
export function redraw(parent: HTMLElement, shown: unknown, children: () => Child[]): void {
  if (JSON.stringify(shown) !== drawn.get(parent)) {
    drawn.set(parent, JSON.stringify(shown));
    fill(parent, ...children());
  }
}

export function isTextBox(target: EventTarget | null): boolean {
  return target instanceof HTMLElement && target.matches("textarea, input, select");
}

/** It is never taken from a text box or from outside the page, as what is typed there would become actions here. */
export function offerFocus(target: HTMLElement | null | undefined, options?: FocusOptions): void {
  if (document.hasFocus() && !isTextBox(document.activeElement)) {
    target?.focus(options);
  }
}

/** Puts the children in this order, and never moves the one that has the focus, which would lose it. */
export function arrange(parent: HTMLElement, wanted: HTMLElement[]): void {
  const staying = new Set<Element>(wanted);
  [...parent.children].filter((each) => !staying.has(each)).forEach((each) => each.remove());
  let place = parent.firstElementChild;
  for (const each of wanted) {
    if (each === place || each.contains(document.activeElement)) {
      place = each.nextElementSibling;
    } else {
      parent.insertBefore(each, place);
    }
  }
}
