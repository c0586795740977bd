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

export function markdown(text: string): HTMLElement {
  const top = element("div", { className: "markdown" });
  build(top, parser.parse(text, {}));
  return top;
}

/** For a title or a message, which has no blocks. */
export function inline(text: string, className = ""): HTMLElement {
  const top = element("span", { className });
  build(top, parser.parseInline(text, {}));
  return top;
}

function build(top: HTMLElement, tokens: Token[]): void {
  const open: { node: HTMLElement; end: Node | string }[] = [];
  tokens.forEach((token, place) => {
    const parent = open.at(-1)?.node ?? top;
    if (token.nesting > 0) {
      const isLiteral = /^(em|strong)$/.test(token.tag) && isInAName(tokens, place);
      const node = parent.appendChild(isLiteral ? element("span", {}, token.markup) : opening(token));
      open.push({ node, end: isLiteral ? token.markup : token.tag === "a" ? targetOf(token) : "" });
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
  return Object.assign(document.createElement(tag), tag === "ol" && { start: Number(token.attrGet("start") ?? 1) });
}

/** As in `__init__.py`, `2*3*4` and a pattern of paths, where the marks are no emphasis. */
function isInAName(tokens: Token[], place: number): boolean {
  const [before, after] = [tokens[place - 1]?.content ?? "", tokens[place + 1]?.content ?? ""];
  const isDunder = tokens[place]?.markup === "__";
  return isDunder || /[\w/.*]$/.test(before) || /^[/.]/.test(after);
}

function targetOf(link: Token): HTMLElement {
  const target = [link.attrGet("href"), link.attrGet("title")].filter(Boolean).join(" ");
  return element("span", { className: "target" }, target && ` (${target})`);
}

function leaf({ type, content, info }: Token): Node | string {
  switch (type) {
    case "code_inline":
      return element("code", {}, content);
    case "fence":
      return element("pre", {}, /\s/.test(info.trim()) && `${info}\n`, content.trimEnd());
    case "softbreak":
    case "hardbreak":
      return element("br");
    case "hr":
      return element("hr");
    default:
      return content;
  }
}
