import { element } from "./dom.ts";

const KEYS = {
  "↑ ↓ j k": "Move between scopes",
  "← →": "Fold or unfold, or go to the parent or first child",
  "- +": "Fold or unfold everything",
  z: "Zoom the timeline to the scope, or back out (or double-click)",
  "/": "Search all sessions",
  f: "Show only errors, blocks and interruptions",
  "n p": "Next or previous match; without a filter, failure",
  Esc: "Clear the filters",
  "[ ]": "Previous or next session",
  t: "Light or dark",
  "?": "This list",
};

export function helpDialog(): HTMLDialogElement {
  const cells = Object.entries(KEYS).flatMap(([keys, meaning]) => [
    element("dt", {}, ...keys.split(" ").map((key) => element("kbd", {}, key))),
    element("dd", {}, meaning),
  ]);
  const close = element("button", { type: "button" }, "Close");
  const dialog = element(
    "dialog",
    { "aria-label": "Keys" },
    element("h2", {}, "Keys"),
    element("dl", {}, ...cells),
    close,
  );
  close.addEventListener("click", () => dialog.close());
  return dialog;
}
