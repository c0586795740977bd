// Draws the settings panel from the state that the extension sends. All text goes in as text.

const vscode = acquireVsCodeApi();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function button(label, command, cwd) {
  return element("button", { id: command + cwd, onclick: () => vscode.postMessage({ command, cwd }) }, label);
}

/** On one line, cut at its start: the end is what tells folders apart. */
function path(folder) {
  return element("div", { className: "path", title: folder }, element("bdi", {}, folder));
}

function row(title, detail, control) {
  const words = element(
    "div",
    {},
    element("div", { className: "title" }, title),
    element("div", { className: "detail" }, detail),
  );
  return element("div", { className: "row" }, words, control);
}

function toggle(title, detail, command, cwd, isOn, disabled) {
  const control = Object.assign(button("", command, cwd), { className: "switch", role: "switch", disabled });
  control.setAttribute("aria-label", title);
  control.setAttribute("aria-checked", String(isOn));
  return row(title, detail, control);
}

function notice(text, className = "notice") {
  return text && element("p", { className }, text);
}

function usage({ model, calls, cap }) {
  return model ? `${model}: ${calls} of ${cap} calls today` : "None, so nothing is sent";
}

function section({ name, cwd, status, problem }, isNamed) {
  const isOn = Boolean(status?.enabled);
  const count = `${status?.notes} ${status?.notes === 1 ? "note" : "notes"}`;
  return element(
    "section",
    {},
    isNamed && element("h3", {}, name),
    toggle(
      "Project memory",
      isOn ? `${count}, for every agent and worktree` : "Nothing is saved or recalled",
      "notewell.toggle",
      cwd,
      isOn,
      false,
    ),
    toggle(
      "Auto-save project memory",
      "Keep digests and notes from your chats",
      "notewell.toggleAuto",
      cwd,
      isOn && status.auto,
      !isOn,
    ),
    isOn && status.auto && row("Auto-save model", usage(status.capture), button("Choose", "notewell.chooseModel", cwd)),
    row(
      "Storage location",
      status ? path(status.folder) : "Outside the repository, once memory is on",
      button("Inspect", "notewell.inspect", cwd),
    ),
    ...[problem, status?.capture.waiting, status?.capture.error, ...(status?.warnings ?? [])].map((text) =>
      notice(text),
    ),
    isOn &&
      status.search_detail &&
      status.search_state !== "none" &&
      notice(`Search goes by keywords: ${status.search_detail}.`, "detail"),
    ...(status?.hints ?? []).map((text) => notice(text, "detail")),
  );
}

window.addEventListener("message", ({ data: { projects, failure, hooks } }) => {
  const focused = document.activeElement?.id;
  const parts = [
    notice(failure),
    failure && button("Try Again", "notewell.setUp", ""),
    ...projects.map((project) => section(project, projects.length > 1)),
    notice(hooks),
    !projects.length && notice("Open a folder to give it memory.", "detail"),
  ];
  document.body.replaceChildren(...parts.filter(Boolean));
  document.getElementById(focused)?.focus();
});
vscode.postMessage({});
