import type { Micros } from "../core/events.ts";
import { isObject, parseJson } from "../core/json.ts";
import { checkFields, isFlagList, isId } from "./event-rules.ts";

export interface Violation {
  readonly line: number;
  /** A stable, snake_case name. */
  readonly rule: string;
  /** It quotes nothing from the file. */
  readonly message: string;
}

export interface CheckResult {
  /** Lines that claim to be ATOF events, valid or not. With none, the input is not ATOF. */
  readonly events: number;
  readonly scopes: number;
  readonly marks: number;
  /** In line order. */
  readonly violations: readonly Violation[];
  /** How many further violations did not fit in the list. */
  readonly omitted: number;
}

const MAX_VIOLATIONS = 100_000;

/** What is kept of an event. An invalid field, which has been reported, is `undefined` and takes no further part. */
interface Point {
  readonly line: number;
  readonly time: Micros | undefined;
  readonly parent_uuid: string | null | undefined;
  readonly name?: string;
  readonly category?: string;
  readonly attributes?: string;
}

interface Scope {
  start?: Point;
  end?: Point;
  /** The walk up the tree that first came by. */
  walk?: Scope;
}

const SHARED_FIELDS = ["parent_uuid", "name", "category", "attributes"] as const;

/**
 * Checks ATOF 0.1, and that scopes pair up and lie inside their parents. Lines may come in any order, so it keeps
 * a few fields of each until `finish`.
 */
export class AtofChecker {
  readonly #scopes = new Map<string, Scope>();
  readonly #marks = new Map<string, Point>();
  readonly #violations: Violation[] = [];
  #omitted = 0;
  #line = 0;
  #events = 0;

  /** Takes the next line. `undefined` stands for one that was too long to read. */
  addLine(text: string | undefined): void {
    this.#line++;
    if (text === undefined) {
      this.#complain("line_too_long", "the line is too long to check");
      return;
    }
    if (text.startsWith("\uFEFF"))
      this.#complain("byte_order_mark", "JSON must not start with a byte order mark");
    const json = text.trim();
    if (json !== "") this.#check(parseJson(json));
  }

  /** Call it once, after the last line. */
  finish(): CheckResult {
    for (const scope of this.#scopes.values()) {
      this.#checkPair(scope);
      this.#checkParent("scope", scope.start, scope.end);
      this.#checkAncestry(scope);
    }
    for (const mark of this.#marks.values()) this.#checkParent("mark", mark, mark);
    return {
      events: this.#events,
      scopes: this.#scopes.size,
      marks: this.#marks.size,
      violations: this.#violations.sort((a, b) => a.line - b.line),
      omitted: this.#omitted,
    };
  }

  readonly #complain = (rule: string, message: string, line: number = this.#line): void => {
    if (this.#violations.length < MAX_VIOLATIONS) this.#violations.push({ line, rule, message });
    else this.#omitted++;
  };

  #check(event: unknown): void {
    if (!isObject(event)) {
      this.#complain("not_json", "the line is not one JSON object");
      return;
    }
    const known = event.kind === "scope" || event.kind === "mark";
    if (known || "atof_version" in event) this.#events++;
    if (known) this.#keep(event, checkFields(event, this.#complain));
    else this.#complain("unknown_kind", 'kind must be "scope" or "mark"');
  }

  #keep(event: Record<string, unknown>, time: Micros | undefined): void {
    const { uuid, parent_uuid: parent = null, scope_category: side } = event;
    if (!isId(uuid)) return;
    const point: Point = {
      line: this.#line,
      time,
      parent_uuid: parent === null || isId(parent) ? parent : undefined,
      name: typeof event.name === "string" ? event.name : undefined,
      category: isId(event.category) ? event.category : undefined,
      attributes: isFlagList(event.attributes) ? JSON.stringify(event.attributes) : undefined,
    };
    const scope = this.#scopes.get(uuid);
    const owner = this.#marks.get(uuid) ?? (event.kind === "mark" ? (scope?.start ?? scope?.end) : undefined);
    if (owner) {
      this.#complain("duplicate_uuid", `the uuid is already used on line ${owner.line}`);
    } else if (event.kind === "mark") {
      this.#marks.set(uuid, point);
    } else if (side === "start" || side === "end") {
      const twin = scope?.[side];
      if (twin) this.#complain(`duplicate_${side}`, `the scope already has its ${side} on line ${twin.line}`);
      else if (scope) scope[side] = point;
      else this.#scopes.set(uuid, { [side]: point });
    }
  }

  #checkPair({ start, end }: Scope): void {
    if (!end) this.#complain("missing_end", "the scope starts and never ends", start?.line);
    if (!start) this.#complain("missing_start", "the scope ends and never started", end?.line);
    if (!start || !end) return;
    if (gap(start, end) <= 0) {
      this.#complain(
        "end_not_after_start",
        `the end is not later than its start on line ${start.line}`,
        end.line,
      );
    }
    for (const field of SHARED_FIELDS) {
      if (start[field] === undefined || end[field] === undefined || start[field] === end[field]) continue;
      this.#complain(
        "end_differs",
        `${field} differs from that of the start on line ${start.line}`,
        end.line,
      );
    }
  }

  #checkParent(kind: "scope" | "mark", first: Point | undefined, last: Point | undefined): void {
    const child = first ?? last;
    if (!child?.parent_uuid) return;
    const parent = this.#scopes.get(child.parent_uuid);
    if (!parent) {
      this.#complain("missing_parent", "parent_uuid names no scope in the stream", child.line);
      return;
    }
    const { start, end } = parent;
    if (first && start && gap(start, first) < 0) {
      const message = `the ${kind} begins ${gap(first, start)} µs before its parent starts on line ${start.line}`;
      this.#complain("outside_parent", message, first.line);
    }
    if (last && end && gap(last, end) < 0) {
      const message = `the ${kind} ends ${gap(end, last)} µs after its parent ends on line ${end.line}`;
      this.#complain("outside_parent", message, last.line);
    }
  }

  /** Scopes with equal intervals can contain one another, so containment alone does not make a tree. */
  #checkAncestry(origin: Scope): void {
    let scope: Scope | undefined = origin;
    if (origin.walk) return;
    while (scope && !scope.walk) {
      scope.walk = origin;
      scope = this.#scopes.get((scope.start ?? scope.end)?.parent_uuid ?? "");
    }
    if (scope?.walk !== origin) return;
    this.#complain("parent_cycle", "the scope is its own ancestor", (scope.start ?? scope.end)?.line);
  }
}

/** NaN when a time is invalid, which fails every comparison. */
function gap(from: Point, to: Point): number {
  return (to.time ?? Number.NaN) - (from.time ?? Number.NaN);
}
