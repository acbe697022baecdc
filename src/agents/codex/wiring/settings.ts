/** Puts our hooks into Codex's `hooks.json` and `config.toml`, and takes them out again. */

import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Change, Originals } from "../../../core/agent/wiring.ts";
import { isObject } from "../../../core/json.ts";
import { Refusal, readText } from "../../../wiring/files/changes.ts";
import { type Edit, listAt, valueAt } from "../../../wiring/files/edits.ts";
import { editJson, readJson } from "../../../wiring/files/json-text.ts";
import { editToml, readToml } from "../../../wiring/files/toml-text.ts";
import { type CommandHandler, commandHandler, modeOf } from "../../../wiring/hook-command.ts";
import { type GateSettings, gateSettings, HOOK_SCRIPT } from "../../../wiring/link.ts";
import { commandLine } from "../../../wiring/shell.ts";
import {
  additions,
  EVENTS,
  FOLDER,
  flawOf,
  type Handler,
  type HandlerFor,
  handlersIn,
  isOurs,
  type Position,
  trustedHash,
  trustKey,
} from "./hooks.ts";

export const CONFIG = "config.toml";
const HOOKS = "hooks.json";
const NAMES = [HOOKS, CONFIG] as const;
const STATE_KEYS = ["trusted_hash", "enabled"];
type Name = (typeof NAMES)[number];
type Texts = Record<Name, string | undefined>;

/** A file that we create says so itself, since our folder may be gone when it is time to remove it. */
const MARK = "Created by Turnscope, which removes this file if it holds nothing else.";
const NEW_TEXTS = { [HOOKS]: `{\n  "description": "${MARK}"\n}\n`, [CONFIG]: `# ${MARK}\n` };

export interface InstalledHook extends Handler {
  readonly name: Name;
  /** Its keys in `hooks.state`. */
  readonly keys: readonly string[];
  /** An `outdated` one still runs. A `stale` one has changed since it was trusted. */
  readonly status: "working" | "outdated" | "stale" | "untrusted" | "disabled";
}

/** The two files of one Codex home. Edits change only the texts held here. */
export class CodexSettings {
  readonly home: string;
  readonly texts: Texts;

  constructor(home: string, texts?: Texts) {
    const read = (name: Name): string | undefined => readText(join(home, name));
    this.home = home;
    this.texts = texts ? { ...texts } : { [HOOKS]: read(HOOKS), [CONFIG]: read(CONFIG) };
  }

  data(name: Name): Record<string, unknown> {
    return (name === HOOKS ? readJson : readToml)(this.texts[name] ?? "", join(this.home, name));
  }

  /** `gate` is that of the install, on which their wanted form depends. */
  ours(gate?: GateSettings): InstalledHook[] {
    const states = valueAt(this.data(CONFIG), ["hooks", "state"]);
    return NAMES.flatMap((name) =>
      handlersIn(this.data(name))
        .filter(isOurs)
        .map((handler) => {
          const keys = this.#keysOf(name, handler);
          const found = { ...(handler.value as CommandHandler) };
          const hash = trustedHash(handler.event, found);
          let status: InstalledHook["status"] = "working";
          if (keys.some((key) => valueAt(states, [key, "trusted_hash"]) !== hash)) status = "untrusted";
          if (keys.some((key) => valueAt(states, [key, "enabled"]) === false)) status = "disabled";
          if (!isDeepStrictEqual(found, this.handlers(gate)(handler.event)))
            status = status === "working" ? "outdated" : "stale";
          return { ...handler, name, keys, status };
        }),
    );
  }

  handlers(gate?: GateSettings): HandlerFor {
    return (event) => commandHandler(join(this.home, FOLDER), event, gate);
  }

  /** Why Codex ignores the `hooks.json` that holds hooks of ours, if it does. */
  flaw(): string | undefined {
    return handlersIn(this.data(HOOKS)).some(isOurs) ? flawOf(this.texts[HOOKS]) : undefined;
  }

  isWired(gate?: GateSettings): boolean {
    if (this.flaw()) return false;
    const working = this.ours(gate).map(({ event, status }) => status === "working" && event);
    return isDeepStrictEqual(working.sort(), EVENTS.toSorted());
  }

  withOurs(handlerFor: HandlerFor = this.handlers()): CodexSettings {
    const next = new CodexSettings(this.home, this.texts);
    // Codex warns at every start if both files hold hooks.
    const [inJson, inToml] = NAMES.map((name) => handlersIn(this.data(name)).length > 0);
    const name = (inToml && !inJson) || flawOf(this.texts[HOOKS]) ? CONFIG : HOOKS;
    for (const { position, handler, trust } of additions(this.data(name), handlerFor)) {
      const { event, group } = position;
      next.#edit(name, { op: "add", path: ["hooks", event, group], value: { hooks: [handler] } });
      for (const key of this.#keysOf(name, position)) {
        next.#forget(key);
        const path = ["hooks", "state", key];
        if (!next.#knows(key)) next.#edit(CONFIG, { op: "add", path, value: trust });
        else next.#edit(CONFIG, { op: "add", path: [...path, "trusted_hash"], value: trust.trusted_hash });
      }
    }
    return next;
  }

  withoutOurs(): CodexSettings {
    const next = new CodexSettings(this.home, this.texts);
    for (const hook of this.ours().reverse()) next.#remove(hook);
    // The user may have deleted the hooks and left their trust behind.
    const hashes = this.ourHashes();
    for (const [key, state] of Object.entries(valueAt(next.data(CONFIG), ["hooks", "state"]) ?? {})) {
      if (hashes.includes(state?.trusted_hash)) next.#forget(key);
    }
    for (const name of NAMES) next.#disown(name);
    return next;
  }

  ourHashes(): string[] {
    const bare: HandlerFor = (event) => bareHandler(join(this.home, FOLDER), event);
    const forms = [this.handlers(), this.handlers(gateSettings()), bare];
    return forms.flatMap((form) => additions({}, form).map(({ trust }) => trust.trusted_hash));
  }

  #remove({ name, keys, event, group, index }: InstalledHook): void {
    const data = this.data(name);
    const isAlone = listAt(data, ["hooks", event, group, "hooks"]).length === 1;
    const path = ["hooks", event, group, ...(isAlone ? [] : ["hooks", index])];
    const emptiesList = name === HOOKS && isAlone && listAt(data, ["hooks", event]).length === 1;
    this.#edit(name, { op: "remove", path: emptiesList ? ["hooks", event] : path });
    for (const key of keys) this.#forget(key);

    // The user's later hooks move up, and their trust must move with them.
    for (const later of handlersIn(data).filter((handler) => handler.event === event)) {
      if (isAlone ? later.group <= group : later.group !== group || later.index <= index) continue;
      const moved = isAlone ? { ...later, group: later.group - 1 } : { ...later, index: later.index - 1 };
      const targets = this.#keysOf(name, moved);
      for (const [spelling, key] of this.#keysOf(name, later).entries()) {
        const to = targets[spelling] as string;
        if (!this.#knows(key)) continue;
        this.#forget(to);
        this.#edit(CONFIG, { op: "rename", path: ["hooks", "state", key], to });
      }
    }
  }

  /** Takes our mark out of a file that we created, and drops the file if nothing of the user's is left. */
  #disown(name: Name): void {
    const text = this.texts[name];
    if (!text?.includes(MARK)) return;
    if (name === CONFIG) this.texts[name] = text.replace(new RegExp(`^# ${MARK}\\r?$\\n?`, "m"), "");
    else if (this.data(name).description === MARK) this.#edit(name, { op: "remove", path: ["description"] });
    const isEmpty = /^(?:\{("hooks":\{\})?\})?$/.test(this.texts[name]?.replace(/\s/g, "") ?? "");
    const isLink = lstatSync(join(this.home, name), { throwIfNoEntry: false })?.isSymbolicLink();
    if (isEmpty && !isLink) this.texts[name] = undefined;
  }

  /** Codex resolves links in its home's path only if CODEX_HOME is set, so both spellings get an entry. */
  #keysOf(name: Name, position: Position): string[] {
    const homes = new Set([this.home, resolvedPath(this.home)]);
    return [...homes].map((home) => trustKey(join(home, name), position));
  }

  #knows(key: string): boolean {
    return valueAt(this.data(CONFIG), ["hooks", "state", key]) !== undefined;
  }

  /** A line that the user appends to the file lands in our last table, which must then stay. */
  #forget(key: string): void {
    const path = ["hooks", "state", key];
    const state = valueAt(this.data(CONFIG), path);
    if (state === undefined) return;
    const names = isObject(state) ? Object.keys(state) : [];
    const ours = names.filter((name) => STATE_KEYS.includes(name));
    const doomed = ours.length === names.length ? [path] : ours.map((name) => [...path, name]);
    for (const each of doomed) this.#edit(CONFIG, { op: "remove", path: each });
  }

  #edit(name: Name, edit: Edit): void {
    const apply = name === HOOKS ? editJson : editToml;
    this.texts[name] = apply(this.texts[name] ?? NEW_TEXTS[name], edit, join(this.home, name));
  }
}

/** What 0.1.0 wrote. */
function bareHandler(folder: string, event: string): CommandHandler {
  const shell = existsSync("/bin/bash") ? ["/bin/bash", "-p"] : ["/bin/sh"];
  const { mode, timeout } = modeOf(event);
  return { type: "command", command: commandLine([...shell, join(folder, HOOK_SCRIPT), mode]), timeout };
}

function resolvedPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(resolvedPath(dirname(path)), basename(path));
}

/** An original is believed only if installing over it gives exactly today's file, so a forged one gains nothing. */
function restored(current: CodexSettings, originals: Originals): CodexSettings {
  const cleaned = current.withoutOurs();
  // They may be those of another release, or of another policy.
  const found = new Map(current.ours().map(({ event, value }) => [event, { ...(value as CommandHandler) }]));
  const asInstalled: HandlerFor = (event) => found.get(event) ?? current.handlers()(event);
  for (const name of NAMES) {
    const original = originals[name];
    if (original === undefined) continue;
    const candidate = new CodexSettings(current.home, { ...cleaned.texts, [name]: original });
    try {
      if (candidate.withOurs(asInstalled).texts[name] === current.texts[name])
        cleaned.texts[name] = candidate.texts[name];
    } catch {
      // It does not even parse.
    }
  }
  return cleaned;
}

function changesBetween(current: CodexSettings, next: CodexSettings): Change[] {
  return NAMES.filter((name) => current.texts[name] !== next.texts[name]).map((name) => {
    const path = join(current.home, name);
    if (current.texts[name] === undefined && lstatSync(path, { throwIfNoEntry: false })) {
      throw new Refusal(`${path} is a link to a file that does not exist`);
    }
    return { path, before: current.texts[name], after: next.texts[name] };
  });
}

export function addHooks(
  home: string,
  earlier: Originals,
  gate?: GateSettings,
): { changes: Change[]; originals: Originals } {
  const current = new CodexSettings(home);
  if (current.isWired(gate)) return { changes: [], originals: earlier };
  const base = restored(current, earlier);
  const next = base.withOurs(base.handlers(gate));
  const undone = next.withoutOurs();
  const originals: Originals = {};
  for (const name of NAMES) {
    const text = base.texts[name];
    if (text !== undefined && text !== undone.texts[name]) originals[name] = text;
  }
  return { changes: changesBetween(current, next), originals };
}

export function removeHooks(home: string, originals: Originals): Change[] {
  const current = new CodexSettings(home);
  // A broken file that holds nothing of ours must not keep the other agents installed.
  const marks = [HOOK_SCRIPT, MARK, ...current.ourHashes()];
  if (!NAMES.some((name) => marks.some((mark) => current.texts[name]?.includes(mark)))) return [];
  return changesBetween(current, restored(current, originals));
}
