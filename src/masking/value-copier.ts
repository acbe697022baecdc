import type { Json, JsonObject } from "../core/events.ts";
import { type CredentialCalls, finderFor } from "./credential-calls.ts";
import { formatOfPath } from "./credential-files.ts";
import { leadingStrings, maskList } from "./lists.ts";
import { CIRCULAR, CUT_KEY, cutNote, isNote, MASKED, numberedMask, TOO_DEEP, UNREADABLE } from "./notes.ts";
import { secrecyOfPair } from "./pairs.ts";
import { isSecretField, isTelling, type Secrecy, secrecyOf } from "./secret-names.ts";
import type { Finder } from "./span.ts";
import { type MaskCounts, maskText, type TextRules } from "./text.ts";

export interface ValueRules extends TextRules {
  readonly maxValueSize: number;
}

const MAX_DEPTH = 64;
const LIST_PASSES = 8;

/** An object of few fields is a record, whose fields all matter, so it gets more room than a collection. */
const RECORD_FIELDS = 64;
const RECORD_ROOM = 8;

/** A full object still takes this many short fields, so that ids and names survive their large neighbours. */
const SPARE_FIELDS = 1000;
const SHORT_FIELD = 1024;

const MAX_REMEMBERED_KEYS = 4096;
const LONGEST_REMEMBERED_KEY = 64;

/**
 * Makes masked, cut, JSON-safe copies. How an array or object is cut depends on nothing outside it,
 * so a field comes out the same alone as inside its payload.
 */
export class ValueCopier {
  readonly #rules: ValueRules;
  readonly #counts: MaskCounts;
  readonly #calls: CredentialCalls;
  readonly #ancestors: object[] = [];
  /** Keys that hold no secret themselves, and whether they name one. The same few recur in every payload. */
  readonly #plainKeys = new Map<string, Secrecy>();
  /** Roughly how many characters of JSON have been produced. */
  #size = 0;
  /** The root, if it is a hook. It counts towards no limit, as each of its fields is also masked alone. */
  #hook: object | undefined;

  /** Set within the content of a credential file. */
  #finder: Finder | undefined;

  constructor(rules: ValueRules, counts: MaskCounts, calls: CredentialCalls) {
    this.#rules = rules;
    this.#counts = counts;
    this.#calls = calls;
  }

  copy(value: unknown, finder?: Finder): Json {
    this.#finder = finder;
    this.#size = 0;
    this.#hook = undefined;
    return this.#any(value);
  }

  #any(value: unknown): Json {
    const copy = this.#unmeasured(value);
    this.#size += typeof copy === "string" ? copy.length + 3 : 5;
    return copy;
  }

  #unmeasured(value: unknown): Json {
    switch (typeof value) {
      case "string":
        return maskText(value, this.#rules, this.#counts, this.#finder);
      case "number":
        return Number.isFinite(value) ? value : null;
      case "boolean":
        return value;
      case "bigint":
        return this.#unmeasured(String(value));
      case "object":
        return value === null ? null : this.#container(value);
      default:
        return null;
    }
  }

  #container(value: object): Json {
    const ancestors = this.#ancestors;
    if (ancestors.length >= MAX_DEPTH + (this.#hook ? 1 : 0)) return this.#cut(TOO_DEEP);
    if (ancestors.includes(value)) return this.#cut(CIRCULAR);
    ancestors.push(value);
    const finder = this.#finder;
    try {
      if (Array.isArray(value)) return this.#list(value);
      if (ArrayBuffer.isView(value)) return this.#cut(cutNote(value.byteLength, "bytes"));
      if ("toJSON" in value && typeof value.toJSON === "function") return this.#unmeasured(value.toJSON());
      if (ancestors.length === 1 && "hook_event_name" in value) this.#hook = value;
      return this.#object(value as Record<string, unknown>);
    } catch {
      // A getter, a proxy or `toJSON` threw.
      return this.#cut(UNREADABLE);
    } finally {
      ancestors.pop();
      this.#finder = finder;
    }
  }

  /** Masking or cutting one string can change how its neighbours read, so a list is read until it is stable. */
  #list(items: readonly unknown[]): Json[] {
    const size = this.#size;
    let copy: Json[] | undefined;
    for (let pass = 0; pass < LIST_PASSES; pass++) {
      const current = copy ?? items;
      const strings = leadingStrings(current, this.#rules.maxValueSize);
      const masked = strings.length > 1 ? maskList(strings) : undefined;
      if (copy && !masked) break;
      this.#size = size;
      this.#counts.masked += masked?.secrets ?? 0;
      const changes = this.#counts.masked + this.#counts.cut;
      copy = this.#array(masked ? [...masked.items, ...current.slice(strings.length)] : current);
      if (!masked && this.#counts.masked + this.#counts.cut === changes) break;
    }
    return copy ?? [];
  }

  #array(items: readonly unknown[]): Json[] {
    const full = this.#size + this.#rules.maxValueSize;
    const copy: Json[] = [];
    let previous: unknown;
    for (const item of items) {
      if (this.#size > full) {
        const wasCut = copy.length === items.length - 1 && isNote(item);
        copy.push(this.#any(wasCut ? item : this.#cut(cutNote(items.length, "items"))));
        break;
      }
      // An argument list, as in `["--password", "…"]`.
      const flag =
        typeof previous === "string" && /^--[\w-]+$/.test(previous) ? previous.slice(2) : undefined;
      const isSecret =
        flag !== undefined && isSecretField(secrecyOf(flag), item) && !String(item).startsWith("--");
      copy.push(this.#any(isSecret ? this.#hidden(item) : item));
      previous = item;
    }
    return copy;
  }

  #object(fields: Record<string, unknown>): JsonObject {
    const keys = Object.keys(fields);
    const recordRoom = fields === this.#hook ? Number.POSITIVE_INFINITY : RECORD_ROOM;
    const full = this.#size + this.#rules.maxValueSize * (keys.length <= RECORD_FIELDS ? recordRoom : 1);
    const copy: JsonObject = {};
    const format = this.#calls.formatOf(fields);
    const outer = this.#finder;
    let spare = SPARE_FIELDS;
    let isCut = false;
    let position = 0;
    for (const key of keys) {
      position++;
      const field = fields[key];
      if (field === undefined) continue;
      // A patch lists its changes by path.
      const own = key.includes("/") ? formatOfPath(key) : undefined;
      this.#finder = own ? finderFor("content", own) : finderFor(key, format, outer);
      if (key === CUT_KEY && isNote(field)) {
        copy[key] = this.#any(field);
      } else if (this.#size <= full) {
        const isSecret = isSecretField(secrecyOfPair(fields, key), field);
        this.#put(copy, key, isSecret ? this.#hidden(field) : field, position);
      } else if (spare > 0 && isShort(field)) {
        spare--;
        this.#put(copy, key, field, position);
      } else {
        isCut = true;
      }
    }
    if (isCut) {
      // The note comes last, where it takes no room from the fields on a second pass.
      delete copy[CUT_KEY];
      copy[CUT_KEY] = this.#any(this.#cut(cutNote(keys.length, "fields")));
    }
    return copy;
  }

  #put(copy: JsonObject, key: string, field: unknown, position: number): void {
    let name = key;
    let secrecy = this.#plainKeys.get(key);
    if (secrecy === undefined) {
      name = maskText(key, this.#rules, this.#counts);
      secrecy = isTelling(secrecyOf(key)) ? secrecyOf(key) : secrecyOf(name);
      // Secrets used as keys would all become the same key.
      if (name !== key && Object.hasOwn(copy, name)) name = numberedMask(position);
      if (name === key && key.length <= LONGEST_REMEMBERED_KEY) {
        if (this.#plainKeys.size === MAX_REMEMBERED_KEYS) this.#plainKeys.clear();
        this.#plainKeys.set(key, secrecy);
      }
    }
    this.#size += name.length + 3;
    const value = this.#any(isSecretField(secrecy, field) ? this.#hidden(field) : field);
    if (name === "__proto__") {
      Object.defineProperty(copy, name, { value, enumerable: true, writable: true, configurable: true });
    } else {
      copy[name] = value;
    }
  }

  /** What stands for a value that its name calls a secret. Flags and blanks give nothing away. */
  #hidden(value: unknown): unknown {
    if (value === null || value === "" || value === MASKED || typeof value === "boolean") return value;
    this.#counts.masked++;
    return MASKED;
  }

  #cut(note: string): string {
    this.#counts.cut++;
    return note;
  }
}

function isShort(value: unknown): boolean {
  return typeof value === "string"
    ? value.length <= SHORT_FIELD
    : value === null || typeof value !== "object";
}
