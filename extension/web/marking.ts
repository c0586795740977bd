// What makes a long text readable in a list: its matches are marked, and it is folded to the first of them.

import { button, element } from "./dom";

const MOST_MARKS = 200;

/** The query as it was typed, and each word that starts like one of those that the search went by. */
export function patternOf(query: string, words: string[] = []): RegExp | undefined {
  const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  // The search finds "deploys" for "deploying".
  const stem = (word: string) => (word.length > 5 ? word.slice(0, Math.max(5, word.length - 3)) : word);
  const others = words.map((word) =>
    /^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d]+$/u.test(word)
      ? `(?<![\\p{L}\\d])${stem(word)}${word.length > 2 ? "\\p{L}*" : "(?!\\p{L})"}`
      : literal(word),
  );
  // A single letter is everywhere.
  return /^\w?$/.test(query.trim()) ? undefined : new RegExp([literal(query.trim()), ...others].join("|"), "giu");
}

export function marked<T extends HTMLElement>(top: T, pattern: RegExp | undefined): T {
  const walker = document.createTreeWalker(top, NodeFilter.SHOW_TEXT);
  const nodes: Text[] = [];
  while (pattern && walker.nextNode()) {
    nodes.push(walker.currentNode as Text);
  }
  let room = MOST_MARKS;
  for (const node of nodes) {
    const found = room > 0 ? [...node.data.matchAll(pattern as RegExp)].slice(0, room) : [];
    room -= found.length;
    for (const { 0: text, index } of found.reverse()) {
      const match = node.splitText(index);
      match.splitText(text.length);
      match.replaceWith(element("mark", {}, text));
    }
  }
  return top;
}

const sizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const [frame, fold] = [target.parentElement, target.closest(".fold")];
    if (!target.isConnected) {
      sizes.unobserve(target);
    } else if (frame && fold) {
      // A text that is a line or two too long is shown whole, as the button would take as much room.
      fold.classList.toggle("long", target.clientHeight > 9 * parseFloat(getComputedStyle(target).lineHeight));
      showMatch(frame);
    }
  }
});

export function folded(content: HTMLElement): HTMLElement {
  const frame = element("div", { className: "frame" }, content);
  const toggle = button("Show More", () => unfold(fold), "quiet more");
  const fold = element("div", { className: "fold" }, frame, toggle);
  sizes.observe(content);
  return fold;
}

export function unfold(fold: Element, isOpen = !fold.classList.contains("open")): void {
  fold.classList.toggle("open", isOpen);
  Object.assign(fold.lastElementChild ?? {}, { textContent: isOpen ? "Show Less" : "Show More" });
  showMatch(fold.firstElementChild as HTMLElement);
  void (isOpen || fold.scrollIntoView({ block: "nearest" }));
}

function showMatch(frame: HTMLElement): void {
  const line = parseFloat(getComputedStyle(frame).lineHeight);
  const top =
    (frame.querySelector("mark")?.getBoundingClientRect().top ?? 0) -
    frame.getBoundingClientRect().top +
    frame.scrollTop;
  frame.scrollTop = frame.querySelector("mark") && top > frame.clientHeight - 2 * line ? top - line : 0;
  frame.classList.toggle("cut", frame.scrollTop > 0);
}
