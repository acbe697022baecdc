import { element, fill, runKey } from "./dom.ts";
import type { Filter } from "./filter.ts";
import { Outline } from "./outline.ts";
import { backdropCells, headingCells, scopeLine } from "./scope-line.ts";
import type { Scope } from "./sessions.ts";
import { Timeline } from "./timeline.ts";

const LINE_HEIGHT = 28;
const SPARE_LINES = 10;

/** One session's tree of scopes along a timeline. Only the lines in view exist, so its size hardly matters. */
export class Waterfall {
  readonly element: HTMLElement;
  readonly outline: Outline;
  readonly #root: Scope;
  readonly #onSelect: (scope: Scope) => void;
  readonly #heading = element("div", { class: "line heading", "aria-hidden": true });
  readonly #backdrop = element("div", { class: "line backdrop", "aria-hidden": true });
  readonly #lines = element("div", { class: "lines", role: "none" });
  #selected: Scope;
  #zoomed: Scope;
  #timeline: Timeline;

  constructor(scopes: readonly [Scope, ...Scope[]], onSelect: (scope: Scope) => void) {
    this.outline = new Outline(scopes);
    this.#root = this.#selected = this.#zoomed = scopes[0];
    this.#timeline = new Timeline(this.#root);
    this.#onSelect = onSelect;
    const body = element("div", { class: "body", role: "none" }, this.#backdrop, this.#lines);
    const attributes = { class: "waterfall", role: "tree", "aria-label": "Scopes", tabindex: 0 };
    this.element = element("div", attributes, this.#heading, body);
    this.element.style.setProperty("--line", `${LINE_HEIGHT}px`);
    this.element.addEventListener("scroll", () => this.#draw());
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    this.#lines.addEventListener("click", (event) => this.#onClick(event));
    new ResizeObserver(() => this.#draw()).observe(this.element);
    this.#zoomTo(this.#root);
  }

  /** Selects a scope, or the nearest one above it that is on show, and scrolls to it. */
  select(wanted: Scope | undefined): void {
    const { visible } = this.outline;
    let scope = wanted ?? this.#selected;
    const shown = new Set(visible);
    while (scope.parent && !shown.has(scope)) scope = scope.parent;
    this.#selected = scope;
    this.#lines.style.height = `${visible.length * LINE_HEIGHT}px`;
    const top = visible.indexOf(scope) * LINE_HEIGHT;
    // The heading takes one line of the view.
    const lowest = top + 2 * LINE_HEIGHT - this.element.clientHeight;
    this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, lowest));
    this.#draw();
    this.#onSelect(scope);
  }

  filter(filter: Filter): void {
    this.outline.filter(filter);
    const { matches } = this.outline;
    const [first] = matches ?? [];
    this.select(matches?.has(this.#selected) ? this.#selected : first);
  }

  foldAll(folded: boolean): void {
    this.outline.foldAll(folded);
    this.select(this.#selected);
  }

  jump(step: 1 | -1): void {
    const next = this.outline.next(this.#selected, step);
    if (next) this.outline.reveal(next);
    this.select(next);
  }

  /** Fits the timeline to the selected scope or, if it already does, to the session. */
  toggleZoom(): void {
    this.#zoomTo(this.#zoomed === this.#selected ? this.#root : this.#selected);
    this.#draw();
  }

  #zoomTo(scope: Scope): void {
    this.#zoomed = scope;
    this.#timeline = new Timeline(scope);
    this.element.dataset.zoomed = String(scope !== this.#root);
    fill(this.#heading, headingCells(this.#timeline));
    fill(this.#backdrop, backdropCells(this.#timeline));
  }

  #fold(scope: Scope, folded: boolean): void {
    this.outline.fold(scope, folded);
    this.select(scope);
  }

  #draw(): void {
    const { outline } = this;
    const first = Math.max(0, Math.floor(this.element.scrollTop / LINE_HEIGHT) - SPARE_LINES);
    const count = Math.ceil(this.element.clientHeight / LINE_HEIGHT) + 2 * SPARE_LINES;
    const lines = outline.visible.slice(first, first + count).map((scope) =>
      scopeLine(scope, this.#timeline, {
        selected: scope === this.#selected,
        context: outline.matches?.has(scope) === false,
        expanded: outline.canFold(scope) ? !scope.folded : undefined,
      }),
    );
    this.#lines.style.paddingTop = `${first * LINE_HEIGHT}px`;
    fill(this.#lines, lines);
    this.element.setAttribute("aria-activedescendant", `scope-${this.#selected.row.id}`);
  }

  #onClick({ target, detail: clicks }: MouseEvent): void {
    const line = (target as Element).closest(".line");
    const scope = this.outline.visible.find(({ row }) => `scope-${row.id}` === line?.id);
    if (!scope) return;
    if ((target as Element).matches(".twisty")) {
      this.#fold(scope, !scope.folded);
      return;
    }
    this.select(scope);
    if (clicks === 2) this.toggleZoom();
  }

  #onKey(event: KeyboardEvent): void {
    const { visible } = this.outline;
    const scope = this.#selected;
    const isOpen = this.outline.canFold(scope) && !scope.folded;
    const page = Math.floor(this.element.clientHeight / LINE_HEIGHT) - 2;
    const move = (lines: number) => (): void => {
      this.select(visible[Math.max(0, Math.min(visible.length - 1, visible.indexOf(scope) + lines))]);
    };
    const toggle = (): void => this.#fold(scope, !scope.folded);
    const actions: Record<string, () => void> = {
      ArrowDown: move(1),
      ArrowUp: move(-1),
      j: move(1),
      k: move(-1),
      PageDown: move(page),
      PageUp: move(-page),
      End: move(visible.length),
      Home: move(-visible.length),
      ArrowRight: isOpen ? move(1) : () => this.#fold(scope, false),
      ArrowLeft: isOpen ? toggle : () => this.select(scope.parent),
      Enter: toggle,
      " ": toggle,
    };
    runKey(event, actions);
  }
}
