// A passage of a past turn, as a search and the reader show it.

import type { Passage } from "../src/protocol";
import { speakerOf } from "../src/text";
import { element } from "./dom";
import { markdown } from "./markdown";

export function speaker(passage: Passage): HTMLElement {
  return element("span", { className: "speaker" }, speakerOf(passage));
}

/** Its class says who it is from, so that pasted text, commands and errors do not look like what was said. */
export function words({ who, text }: Passage): HTMLElement {
  const isSaid = who === "user" || who === "agent";
  return element(
    "div",
    { className: `passage from-${who}` },
    isSaid ? markdown(text) : element("div", { className: "text" }, text),
  );
}
