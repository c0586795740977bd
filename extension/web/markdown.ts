// A note's Markdown as elements. It makes no HTML, image or link, and hides nothing that an agent would read.

import MarkdownIt from "markdown-it";
import { element } from "./dom";

type Token = ReturnType<MarkdownIt["parse"]>[number];

// These rules would drop what was typed: a definition, a backslash in a path, an underline, an entity.
const parser = new MarkdownIt({ html: false }).disable([
  "image",
  "reference",
  "escape",
  "entity",
  "lheading",
  "code",
  "autolink",
]);
// A link's target is only ever shown.
Object.assign(parser, { validateLink: () => true, normalizeLink: (target: string) => target });
const TAGS = new Set("p ul ol li blockquote table thead tbody tr th td em strong s".split(" "));

// It stands in for a > that starts a line and no quote, as in ">= 3.11".
const GREATER = "\uf8ff";

export function markdown(text: string): HTMLElement {
  const top = element("div", { className: "markdown" });
  const tokens = parser.parse(text.replace(/^([-*+\s]{0,20})>(?=[^\s>])/gm, `$1${GREATER}`), {});
  build(top, tokens);
  // A table drops the cells that it has no column for, and very deep lists end early.
  const numbers = tokens.map(({ type, info }) => (type === "list_item_open" ? info : "")).join("");
  return lettersIn(top.textContent + numbers) >= lettersIn(text) ? top : element("div", { className: "text" }, text);
}

/** For a title or a message, which has no blocks. */
export function inline(text: string, className = ""): HTMLElement {
  const top = element("span", { className });
  build(top, parser.parseInline(text, {}));
  return top;
}

function lettersIn(text: string): number {
  return text.replace(/[^\p{L}\p{N}]+/gu, "").length;
}

function build(top: HTMLElement, tokens: Token[]): void {
  const open: { node: HTMLElement; end: Node | string }[] = [];
  tokens.forEach((token, place) => {
    const parent = open.at(-1)?.node ?? top;
    if (token.nesting > 0) {
      const [start, end] = marksOf(tokens, place);
      open.push({ node: parent.appendChild(start ? element("span", {}, start) : opening(token)), end });
    } else if (token.nesting < 0) {
      parent.append(open.pop()?.end ?? "");
    } else if (token.children) {
      build(parent, token.children);
    } else {
      parent.append(leaf(token));
    }
  });
}

function opening(token: Token): HTMLElement {
  const tag = TAGS.has(token.tag) && !token.hidden ? token.tag : token.type === "heading_open" ? "h4" : "span";
  return Object.assign(document.createElement(tag), tag === "li" && token.info && { value: Number(token.info) });
}

/** What shows of a span's marks. They are no markup in `__init__.py`, `count(*)`, `calls[name](x)` or a pattern of paths. */
function marksOf(tokens: Token[], place: number): [start: string, end: Node | string] {
  const token = tokens[place] as Token;
  const [before, after] = [tokens[place - 1]?.content ?? "", tokens[place + 1]?.content ?? ""];
  if (token.tag === "a") {
    const target = [token.attrGet("href"), token.attrGet("title")].filter(Boolean).join(" ");
    return /[\w\])!]$/.test(before) || !target
      ? ["[", `](${target})`]
      : ["", element("span", { className: "target" }, ` (${target})`)];
  }
  const isInAName = token.markup.startsWith("_") || /[\w/.*]$/.test(before) || /^[/.,)\]]/.test(after);
  return /^(em|strong)$/.test(token.tag) && isInAName ? [token.markup, token.markup] : ["", ""];
}

function leaf({ type, info, ...token }: Token): Node | string {
  const content = token.content.replaceAll(GREATER, ">");
  switch (type) {
    case "code_inline":
      return element("code", {}, content);
    case "fence":
      return element("pre", {}, info.trim() && element("div", { className: "detail" }, info), content.trimEnd());
    case "softbreak":
    case "hardbreak":
      return element("br");
    case "hr":
      return element("hr");
    default:
      return content;
  }
}
