/** Finds every copy of our extension that pi could load from one scope, the user's or a project's. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { parseJson } from "../../../core/json.ts";
import { readIfPresent } from "../../../state/private-file.ts";
import type { SettingsFile } from "../../../wiring/doctor/finding.ts";
import { listAt, valueAt } from "../../../wiring/files/edits.ts";
import { CLAIM } from "../extension/api.ts";
import { type Answer, isIgnored, isPattern, passes } from "./extension-filters.ts";

export interface Candidate {
  readonly path: string;
  readonly loads: Answer;
  /** Why it does not load, or why we cannot tell. */
  readonly because: string;
  /** The file that makes it so. */
  readonly file: string;
}

const isKind = (path: string, kind: "isFile" | "isDirectory"): boolean =>
  existsSync(path) && statSync(path)[kind]();
const textsAt = (data: unknown, ...path: string[]): string[] =>
  listAt(data, path).filter((entry) => typeof entry === "string");

export const mentions = (path: string, text: string): boolean =>
  isKind(path, "isFile") && readIfPresent(path)?.includes(text) === true;
export const isOurExtension = (path: string): boolean => mentions(path, CLAIM);

/** What a folder names as its extensions, by its manifest or its index file. */
function entryPoints(folder: string): string[] {
  const manifest = parseJson(readIfPresent(join(folder, "package.json")) ?? "");
  const present = (names: string[]): string[] =>
    names.map((name) => resolve(folder, name)).filter(existsSync);
  const named = present(textsAt(manifest, "pi", "extensions"));
  return named.length > 0 ? named : present(["index.ts", "index.js"]).slice(0, 1);
}

/** Also gives what pi passes over in the folder. */
function discover(folder: string): Candidate[] {
  if (!isKind(folder, "isDirectory")) return [];
  const own = entryPoints(folder);
  const [index] = own;
  function judge(path: string, name: string): Candidate {
    if (index) return skipped(path, `${index} is there, so pi looks at nothing beside it`, index);
    if (path === join(folder, name) && !/\.[jt]s$/.test(name))
      return skipped(path, "pi finds only .js and .ts files there", path);
    for (const file of [".gitignore", ".ignore", ".fdignore"].map((rules) => join(folder, rules))) {
      const ignored = isIgnored(name, readIfPresent(file) ?? "");
      if (ignored) return skipped(path, `a rule in ${file} hides it`, file);
      if (ignored === undefined) return doubted(path, `a rule in ${file} may hide it`, file);
    }
    return loaded(path);
  }
  const found = readdirSync(folder).flatMap((name) => {
    const entry = join(folder, name);
    if (name.startsWith(".") || name === "node_modules") return [];
    const paths = isKind(entry, "isDirectory") ? entryPoints(entry) : [entry];
    return paths.filter((path) => !own.includes(path)).map((path) => judge(path, name));
  });
  return [...own.map(loaded), ...found];
}

type Excuse = (path: string, because: string, file: string) => Candidate;
const loaded = (path: string): Candidate => ({ path, loads: true, because: "", file: path });
const skipped: Excuse = (path, because, file) => ({ path, loads: false, because, file });
const doubted: Excuse = (path, because, file) => ({ path, loads: undefined, because, file });

function filtered(candidate: Candidate, verdict: Answer, file: string): Candidate {
  if (candidate.loads === false || verdict === true) return candidate;
  if (verdict === false) return skipped(candidate.path, `a filter in ${file} excludes it`, file);
  return doubted(candidate.path, `a filter in ${file} may exclude it`, file);
}

export class PiScope {
  readonly #settings: SettingsFile;
  readonly #base: string;
  readonly #userHome: string;

  constructor(settings: SettingsFile, userHome: string) {
    this.#settings = settings;
    this.#base = dirname(settings.path);
    this.#userHome = userHome;
  }

  /** `packages` in the settings: from npm, git or a path. */
  packages(): Candidate[] {
    const { data, path: file } = this.#settings;
    return listAt(data, ["packages"]).flatMap((entry): Candidate[] => {
      const source = String(valueAt(entry, ["source"]) ?? entry);
      const root = this.#rootOf(source);
      if (!existsSync(root)) {
        const because = `${file} names that package, and pi has not installed it where expected`;
        return /turnscope/i.test(basename(root)) ? [doubted(source, because, file)] : [];
      }
      const own = isKind(root, "isFile") ? [root] : entryPoints(root);
      const patterns = textsAt(entry, "extensions");
      function chooses({ path }: Candidate): Answer {
        // Such an entry only amends the user's entry for the same package.
        if (valueAt(entry, ["autoload"]) === false) return undefined;
        if (valueAt(entry, ["extensions"]) === undefined) return true;
        return patterns.length > 0 && passes(path, patterns, root);
      }
      const candidates = own.length > 0 ? own.map(loaded) : discover(join(root, "extensions"));
      return candidates.map((candidate) => filtered(candidate, chooses(candidate), file));
    });
  }

  /** `extensions` in the settings: paths, and patterns that choose among them. */
  listed(): Candidate[] {
    const entries = textsAt(this.#settings.data, "extensions");
    return entries
      .filter((entry) => !isPattern(entry))
      .map((entry) => this.#pathOf(entry))
      .flatMap((path) => (isKind(path, "isFile") ? [loaded(path)] : discover(path)))
      .map((candidate) => this.#choose(candidate, entries.filter(isPattern)));
  }

  /** The `extensions` folder, to which only patterns with a sign apply. */
  discovered(): Candidate[] {
    const signed = textsAt(this.#settings.data, "extensions").filter((entry) => /^[!+-]/.test(entry));
    return discover(join(this.#base, "extensions")).map((candidate) => this.#choose(candidate, signed));
  }

  #choose(candidate: Candidate, patterns: readonly string[]): Candidate {
    const expanded = patterns.map((pattern) => this.#withHome(pattern));
    return filtered(candidate, passes(candidate.path, expanded, this.#base), this.#settings.path);
  }

  #withHome(entry: string): string {
    return entry.replace(/(?<=^[!+-]?)~(?=$|\/)/, () => this.#userHome);
  }

  #pathOf(entry: string): string {
    return resolve(this.#base, this.#withHome(entry));
  }

  #rootOf(source: string): string {
    const name = /^npm:(@?[^@]+)/.exec(source)?.[1];
    if (name) return join(this.#base, "npm", "node_modules", name);
    if (!/^(?:git:|https?:|ssh:)/.test(source)) return this.#pathOf(source);
    const place = source.replace(/^(?:git:(?!\/\/))?(?:\w+:\/\/)?(?:[^@/]+@)?/, "").replace(":", "/");
    return join(this.#base, "git", place.replace(/(?:\.git)?(?:@.*)?$/, ""));
  }
}
