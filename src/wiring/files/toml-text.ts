/** Edits TOML so that every other byte stays, and checks each result by parsing it. */
import { isDeepStrictEqual } from "node:util";
import { parse, patch } from "@decimalturn/toml-patch";
import { isObject } from "../../core/json.ts";
import { Refusal } from "./changes.ts";
import { type Edit, editData, type KeyPath } from "./edits.ts";

export function readToml(text: string, file: string): Record<string, unknown> {
  try {
    return parse(text);
  } catch (error) {
    // The parser's message quotes the line, which may hold a secret.
    const { line } = error as { line?: number };
    throw new Refusal(`${file}${line ? `:${line}` : ""} is not valid TOML`);
  }
}

/** A value on one line. JSON's strings, numbers and booleans are TOML's too. */
export function inlineToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(", ")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  return `{ ${Object.entries(value).map(assignment).join(", ")} }`;
}

const keyText = (key: string): string => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key));
const assignment = ([key, value]: [string, unknown]): string => `${keyText(key)} = ${inlineToml(value)}`;

export function editToml(text: string, edit: Edit, file: string): string {
  const wanted = readToml(text, file);
  editData(wanted, edit);
  // toml-patch misplaces and drops `[table]` sections, but only it can reach into an inline value.
  for (const attempt of [() => editSections(text, edit), () => editInline(text, wanted)]) {
    try {
      const edited = attempt();
      if (isDeepStrictEqual(pruned(parse(edited)), pruned(wanted))) return edited;
    } catch {
      // This way cannot do it.
    }
  }
  throw new Refusal(
    `cannot edit ${edit.path.slice(0, 2).join(".")} in ${file} without changing other settings`,
  );
}

function editInline(text: string, wanted: object): string {
  const edited = withClosingComment(text, patch(text, wanted));
  const comments = text.match(/(?<=^|\s)#[^"\r\n]*$/gm) ?? [];
  if (!comments.every((comment) => edited.includes(comment))) throw new Error("a comment would be lost");
  return edited;
}

/** toml-patch drops or pads the comment after an inline value that shrinks. It ends the last line that changed. */
function withClosingComment(text: string, edited: string): string {
  const [before, after] = [text.split("\n").reverse(), edited.split("\n").reverse()];
  const at = before.findIndex((line, index) => line !== after[index]);
  const [, comment] = splitAtComment(before[at] ?? "");
  const [code, own] = splitAtComment(after[at] ?? "");
  const isElsewhere = own.trim() !== comment.trim() && edited.includes(comment.trim());
  return comment === "" || isElsewhere
    ? edited
    : after
        .with(at, code + comment)
        .reverse()
        .join("\n");
}

/** The comment takes the blanks before it. */
function splitAtComment(line: string): [code: string, comment: string] {
  const start = [...line.matchAll(STRING_OR_COMMENT)].find(([token]) => token.startsWith("#"))?.index;
  const code = line.slice(0, start).trimEnd();
  return [code, start === undefined ? "" : line.slice(code.length)];
}

/** A table that no section names any more is absent, not empty. */
function pruned(value: unknown): unknown {
  if (typeof value !== "object" || value === null || value instanceof Date) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, pruned(inner)]);
  const kept = entries.filter(([, inner]) => inner !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function header(path: KeyPath): string {
  const name = path.flatMap((key) => (typeof key === "string" ? [keyText(key)] : [])).join(".");
  return typeof path.at(-1) === "number" ? `[[${name}]]` : `[${name}]`;
}

function sectionLines(path: KeyPath, value: object): string[] {
  const entries = Object.entries(value);
  const lists = entries.filter(([, inner]) => Array.isArray(inner)) as [string, object[]][];
  return [
    header(path),
    ...entries.filter(([, inner]) => !Array.isArray(inner)).map(assignment),
    ...lists.flatMap(([key, items]) =>
      items.flatMap((item, index) => sectionLines([...path, key, index], item)),
    ),
  ];
}

function editSections(text: string, edit: Edit): string {
  if (edit.op === "add") {
    if (typeof edit.value === "string") throw new Error("a string is no section");
    const newline = text.includes("\r\n") ? "\r\n" : "\n";
    const section = ["", ...sectionLines(edit.path, edit.value)].join(newline);
    // A file with no final line break gets none, so that removing the section restores it.
    return text === "" || text.endsWith("\n") ? text + section + newline : text + newline + section;
  }
  const edited: string[] = [];
  const pathOfHeader = headerReader();
  const isText = linesInStrings(text);
  let inside = false;
  for (const [at, line] of text.split("\n").entries()) {
    const path = isText[at] ? undefined : pathOfHeader(line);
    if (path) inside = edit.path.every((key, depth) => path[depth] === key);
    if (!inside || /^\s*(?:#|$)/.test(line)) edited.push(line);
    else if (edit.op === "rename") {
      const renamed = path && header(path.with(edit.path.length - 1, edit.to));
      edited.push(renamed ? line.replace(/\[.*?\](?=\s*(?:#|$))/, () => renamed) : line);
    } else if (path?.length === edit.path.length && edited.at(-1)?.trim() === "") edited.pop();
  }
  return edited.join("\n").replace(/\r$/, "");
}

const STRING_OR_COMMENT = /"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*/gs;

/** For each line, whether it begins inside a string. */
function linesInStrings(text: string): boolean[] {
  const marked = text.replace(STRING_OR_COMMENT, (token) => token.replaceAll("\n", "\n\0"));
  return marked.split("\n").map((line) => line.startsWith("\0"));
}

/** Gives the full path, indexes included, of each header line of one file in turn. */
function headerReader(): (line: string) => KeyPath | undefined {
  const lastIndex = new Map<string, number>();
  return (line) => {
    if (!/^\s*\[/.test(line)) return undefined;
    let rest: unknown;
    try {
      rest = parse(line.trim());
    } catch {
      return undefined;
    }
    const path: (string | number)[] = [];
    while (isObject(rest) && Object.keys(rest).length > 0) {
      const [key, inner] = Object.entries(rest)[0] as [string, unknown];
      path.push(key);
      const list = JSON.stringify(path);
      if (Array.isArray(inner)) lastIndex.set(list, (lastIndex.get(list) ?? -1) + 1);
      const index = lastIndex.get(list);
      if (index !== undefined) path.push(index);
      rest = inner;
    }
    return path;
  };
}
