/** Reads a JSON file that a user has written. Every error names the file, the place and the cause. */
import { readFileSync, statSync } from "node:fs";
import { findNodeAtLocation, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import type { z } from "zod";
import { toDotPath } from "zod/v4/core";
import { messageOf } from "../core/diagnostics.ts";

const MAX_BYTES = 2 ** 20;

export interface JsonFileKind<Value> {
  /** What messages call it, such as `policy`. */
  readonly noun: string;
  readonly schema: z.ZodType<Value>;
  /** What is thrown for a file that cannot be used. */
  readonly Refusal: new (
    message: string,
    options?: ErrorOptions,
  ) => Error;
}

export function readJsonFile<Value>(path: string, kind: JsonFileKind<Value>): Value {
  let text: string;
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > MAX_BYTES) throw new Error(`it is larger than ${MAX_BYTES / 2 ** 20} MiB`);
    text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new kind.Refusal(`cannot read the ${kind.noun} ${path}: ${messageOf(error)}`, { cause: error });
  }
  return parseJsonFile(text, path, kind);
}

export function parseJsonFile<Value>(
  text: string,
  fileName: string,
  { schema, Refusal }: JsonFileKind<Value>,
): Value {
  function fail(offset: number, problem: string): never {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    throw new Refusal(`${fileName}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${problem}`);
  }

  const errors: ParseError[] = [];
  let tree: Node | undefined;
  let badKey: Node | undefined;
  try {
    tree = parseTree(text, errors, { disallowComments: true });
    if (tree && errors.length === 0) badKey = findLostKey(tree);
  } catch {
    fail(0, "The JSON is nested too deeply");
  }
  const [syntax] = errors;
  if (syntax || !tree) fail(syntax?.offset ?? 0, `Not valid JSON: ${wordsOf(syntax, text)}`);
  if (badKey) fail(badKey.offset, `The key ${JSON.stringify(badKey.value)} is repeated or reserved`);

  const { data, error } = schema.safeParse(JSON.parse(text));
  if (!error) return data;
  // A misspelt key also causes the complaint that the right one is missing.
  const issue =
    error.issues.find(({ code }) => code === "unrecognized_keys") ?? (error.issues[0] as z.core.$ZodIssue);
  const path = [...issue.path, ...("keys" in issue ? issue.keys.slice(0, 1) : [])] as (string | number)[];
  const node = findNodeAtLocation(tree, path) ?? findNodeAtLocation(tree, path.slice(0, -1)) ?? tree;
  return fail(node.offset, path.length > 0 ? `${toDotPath(path)}: ${issue.message}` : issue.message);
}

function wordsOf(syntax: ParseError | undefined, text: string): string {
  const closes = syntax && /[}\]]/.test(text.charAt(syntax.offset));
  const remedy =
    closes && text.slice(0, syntax.offset).trimEnd().endsWith(",") ? ". Remove the comma before it" : "";
  const code = syntax ? printParseErrorCode(syntax.error) : "ValueExpected";
  const words = code.replace(/\B[A-Z]/g, " $&").toLowerCase();
  return code === "InvalidEscapeCharacter"
    ? `${words}. Write each backslash of a pattern twice`
    : words + remedy;
}

/** A key that parsing would drop without a word, and a setting with it. */
function findLostKey({ type, children = [] }: Node): Node | undefined {
  const seen = new Set(["__proto__"]);
  for (const child of children) {
    const key = type === "object" ? child.children?.[0] : undefined;
    if (key && seen.has(key.value)) return key;
    if (key) seen.add(key.value);
    const inner = findLostKey(child);
    if (inner) return inner;
  }
  return undefined;
}
