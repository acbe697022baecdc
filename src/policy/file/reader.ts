import { readFileSync, statSync } from "node:fs";
import { findNodeAtLocation, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import type { z } from "zod";
import { toDotPath } from "zod/v4/core";
import { messageOf } from "../../core/diagnostics.ts";
import { InputError } from "../../logs/input.ts";
import { type PolicyFile, policyFileSchema } from "./schema.ts";

const MAX_POLICY_BYTES = 2 ** 20;

/** A policy file that cannot be used. The message names the file, the place and the cause. */
export class PolicyFileError extends InputError {}

/** Throws `PolicyFileError`. */
export function readPolicyFile(path: string): PolicyFile {
  let text: string;
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > MAX_POLICY_BYTES) throw new Error(`it is larger than ${MAX_POLICY_BYTES / 2 ** 20} MiB`);
    text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new PolicyFileError(`cannot read the policy ${path}: ${messageOf(error)}`, { cause: error });
  }
  return parsePolicyFile(text, path);
}

/** Throws `PolicyFileError`, with `fileName` in its message. */
export function parsePolicyFile(text: string, fileName = "policy"): PolicyFile {
  function fail(offset: number, problem: string): never {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    throw new PolicyFileError(`${fileName}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${problem}`);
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
  if (syntax || !tree) fail(syntax?.offset ?? 0, `Not valid JSON: ${wordsOf(syntax)}`);
  if (badKey) fail(badKey.offset, `The key ${JSON.stringify(badKey.value)} is repeated or reserved`);

  const { data, error } = policyFileSchema.safeParse(JSON.parse(text));
  if (data) return data;
  // A misspelt key also causes the complaint that the right one is missing.
  const issue =
    error.issues.find(({ code }) => code === "unrecognized_keys") ?? (error.issues[0] as z.core.$ZodIssue);
  const path = [...issue.path, ...("keys" in issue ? issue.keys.slice(0, 1) : [])] as (string | number)[];
  const node = findNodeAtLocation(tree, path) ?? findNodeAtLocation(tree, path.slice(0, -1)) ?? tree;
  return fail(node.offset, path.length > 0 ? `${toDotPath(path)}: ${issue.message}` : issue.message);
}

function wordsOf(syntax: ParseError | undefined): string {
  const code = syntax ? printParseErrorCode(syntax.error) : "ValueExpected";
  const words = code.replace(/\B[A-Z]/g, " $&").toLowerCase();
  return code === "InvalidEscapeCharacter" ? `${words}. Write each backslash of a pattern twice` : words;
}

/** A key that parsing would drop without a word, and a rule with it. */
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
