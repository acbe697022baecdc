/** Edits JSON by adding or cutting out text, so that every other byte stays. jsonc-parser's own edits re-indent. */
import { findNodeAtLocation, type Node, type ParseError, parse, parseTree } from "jsonc-parser";
import { isObject } from "../../core/json.ts";
import { Refusal } from "./changes.ts";
import type { Edit, KeyPath } from "./edits.ts";

/** A space in its place keeps the offsets. */
const withoutBom = (text: string): string => text.replace(/^\uFEFF/, " ");

export function readJson(text: string, file: string): Record<string, unknown> {
  const errors: ParseError[] = [];
  const data: unknown = parse(withoutBom(text), errors, {
    allowTrailingComma: true,
    allowEmptyContent: true,
  });
  const [error] = errors;
  if (error) {
    throw new Refusal(`${file}:${text.slice(0, error.offset).split("\n").length} is not valid JSON`);
  }
  if (data !== undefined && !isObject(data)) throw new Refusal(`${file} does not hold a JSON object`);
  return data ?? {};
}

export function editJson(text: string, edit: Edit, file: string): string {
  const root = parseTree(withoutBom(text));
  if (!root) return editJson(`{}\n${text}`, edit, file);
  if (edit.op === "add") return add(text, root, edit.path, edit.value, file);
  const node = findNodeAtLocation(root, [...edit.path]);
  if (!node || edit.op === "rename") throw new Error(`cannot ${edit.op} ${edit.path.join(".")} in ${file}`);
  return remove(text, node.parent?.type === "property" ? node.parent : node);
}

const endOf = (node: Node): number => node.offset + node.length;

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1, offset))?.[0] ?? "";
}

function add(text: string, root: Node, path: KeyPath, value: object | string, file: string): string {
  const key = path.at(-1) as string | number;
  const isItem = typeof key === "number";
  const parent = findNodeAtLocation(root, path.slice(0, -1));
  if (!parent) return add(text, root, path.slice(0, -1), isItem ? [value] : { [key]: value }, file);
  if (parent.type !== (isItem ? "array" : "object")) {
    throw new Refusal(`${path.slice(0, -1).join(".")} in ${file} is not ${isItem ? "a list" : "an object"}`);
  }
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const outer = newline + indentAt(text, parent.offset);
  const entry = `\n${isItem ? "" : `${JSON.stringify(key)}: `}${JSON.stringify(value, null, step)}`;
  const indented = entry.replaceAll("\n", outer + step);
  const last = parent.children?.at(-1);
  const at = last ? endOf(last) : parent.offset + 1;
  return text.slice(0, at) + (last ? `,${indented}` : indented + outer) + text.slice(at);
}

/** Matches a comma after any blanks and comments. */
const COMMA = /^((?:\s|\/\/.*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*),/;

function remove(text: string, entry: Node): string {
  const siblings = entry.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(entry) - 1];
  const head = text.slice(0, entry.offset);
  const tail = text.slice(endOf(entry));
  // The line break stays where it ends a comment.
  const before = /\/\/.*\s*$/.test(head.slice(previous ? endOf(previous) : entry.parent?.offset))
    ? head
    : head.trimEnd();
  if (!previous) return before + tail.replace(COMMA, "$1");
  return before.slice(0, endOf(previous)) + before.slice(endOf(previous)).replace(COMMA, "$1") + tail;
}
