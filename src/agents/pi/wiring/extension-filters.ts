/** pi's patterns for choosing extensions. Each answer is `undefined` where we cannot tell what pi would say. */
import { basename, relative } from "node:path";

export type Answer = boolean | undefined;

/** Knows `*`, `**` and `?`, which skip names that begin with a dot. */
function matchesGlob(pattern: string, path: string): Answer {
  if (/[[\]{}()\\]/.test(pattern) || pattern.split("*").length > 12) return undefined;
  const segments = pattern.split("/").map((segment) => {
    if (segment === "**") return "(?:(?!\\.)[^/]*/)*";
    const body = segment.replace(/\*+|[^\w]/g, (sign) =>
      sign[0] === "*" ? "[^/]*" : sign === "?" ? "[^/]" : `\\${sign}`,
    );
    return `${segment.startsWith(".") ? "" : "(?!\\.)"}${body}/`;
  });
  return new RegExp(`^${segments.join("")}$`).test(`${path}/`);
}

function some(answers: readonly Answer[]): Answer {
  return answers.includes(true) || (answers.includes(undefined) ? undefined : false);
}

export const isPattern = (entry: string): boolean => /^[!+-]|[*?]/.test(entry);

/** `-path` beats `+path`, which beats `!glob`, which beats any other pattern. */
export function passes(file: string, patterns: readonly string[], base: string): Answer {
  const after = (sign: string): string[] =>
    patterns.filter((entry) => entry[0] === sign).map((entry) => entry.slice(1));
  const isExactly = (path: string): boolean =>
    [file, relative(base, file)].includes(path.replace(/^\.\//, ""));
  const matches = (globs: string[]): Answer =>
    some(
      globs.flatMap((glob) =>
        [relative(base, file), basename(file), file].map((path) => matchesGlob(glob, path)),
      ),
    );
  if (after("-").some(isExactly)) return false;
  if (after("+").some(isExactly)) return true;
  const wanted = patterns.filter((entry) => !/^[!+-]/.test(entry));
  const included = wanted.length === 0 || matches(wanted);
  const excluded = matches(after("!"));
  if (excluded === true || included === false) return false;
  return excluded === false ? included : undefined;
}

/** Whether a file in `.gitignore` syntax hides an entry of its own folder. The last rule that matches decides. */
export function isIgnored(name: string, rules: string): Answer {
  let ignored: Answer = false;
  for (const rule of rules.split("\n").map((line) => line.trim())) {
    if (rule === "" || rule.startsWith("#")) continue;
    const matches = matchesGlob(rule.replace(/^!?\/?|\/$/g, ""), name);
    if (matches !== false) ignored = matches && !rule.startsWith("!");
  }
  return ignored;
}
