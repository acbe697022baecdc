export type Child = Node | string | false | undefined;

/** The only way in which the page makes elements. Strings become text nodes, so they are never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | number | boolean | undefined>,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) made.setAttribute(name, String(value));
  }
  fill(made, children);
  return made;
}

export function fill(parent: Element, children: Iterable<Child>): void {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
}

export function span(className: string, ...children: Child[]): HTMLSpanElement {
  return element("span", { class: className }, ...children);
}

export function button(label: string, key: string, onClick: () => void): HTMLButtonElement {
  const made = element("button", { type: "button", title: `Key: ${key}`, "aria-keyshortcuts": key }, label);
  made.addEventListener("click", onClick);
  return made;
}

/** Places an element along its track, by fractions of the track's width. */
export function placed(made: HTMLElement, from: number, to?: number): HTMLElement {
  made.style.left = `${from * 100}%`;
  if (to !== undefined) made.style.width = `${(to - from) * 100}%`;
  return made;
}

/** Runs the action for a key. Combinations stay the browser's. */
export function runKey(event: KeyboardEvent, actions: Record<string, () => void>): void {
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}
