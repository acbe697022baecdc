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
  const named = textsAt(manifest, "pi", "extensions")
    .map((path) => resolve(folder, path))
    .filter(existsSync);
  return named.length > 0
    ? named
    : ["index.ts", "index.js"]
        .map((name) => join(folder, name))
        .filter(existsSync)
        .slice(0, 1);
}

/** Also gives what pi passes over in the folder. */
function discover(folder: string): Candidate[] {
  if (!isKind(folder, "isDirectory")) return [];
  const own = entryPoints(folder);
  const found = readdirSync(folder).flatMap((name): Candidate[] => {
    const entry = join(folder, name);
    if (name.startsWith(".") || name === "node_modules") return [];
    const paths = isKind(entry, "isDirectory") ? entryPoints(entry) : [entry];
    return paths
      .filter((path) => !own.includes(path))
      .map((path) => {
        const [index] = own;
        if (index)
          return {
            path,
            loads: false,
            because: `${index} is there, so pi looks at nothing beside it`,
            file: index,
          };
        if (path === entry && !/\.[jt]s$/.test(name))
          return { path, loads: false, because: "pi finds only .js and .ts files there", file: path };
        for (const file of [".gitignore", ".ignore", ".fdignore"].map((rules) => join(folder, rules))) {
          const ignored = isIgnored(name, readIfPresent(file) ?? "");
          if (ignored !== false)
            return {
              path,
              loads: ignored && false,
              because: `a rule in ${file} ${ignored ? "hides" : "may hide"} it`,
              file,
            };
        }
        return loaded(path);
      });
  });
  return [...own.map(loaded), ...found];
}

const loaded = (path: string): Candidate => ({ path, loads: true, because: "", file: path });

function filtered(candidate: Candidate, verdict: Answer, file: string): Candidate {
  if (candidate.loads === false || verdict === true) return candidate;
  return {
    ...candidate,
    loads: verdict,
    because: `a filter in ${file} ${verdict === false ? "excludes" : "may exclude"} it`,
    file,
  };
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
        return /turnscope/i.test(basename(root)) ? [{ path: source, loads: undefined, because, file }] : [];
      }
      const own = isKind(root, "isFile") ? [root] : entryPoints(root);
      const patterns =
        valueAt(entry, ["extensions"]) === undefined ? undefined : textsAt(entry, "extensions");
      return [...own.map(loaded), ...(own.length > 0 ? [] : discover(join(root, "extensions")))].map(
        (candidate) => {
          // Such an entry only amends the user's entry for the same package.
          if (valueAt(entry, ["autoload"]) === false) return filtered(candidate, undefined, file);
          return filtered(
            candidate,
            !patterns || (patterns.length > 0 && passes(candidate.path, patterns, root)),
            file,
          );
        },
      );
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
