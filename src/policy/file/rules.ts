/** Turns a policy file's rules into guardrails and rewrites. */
import type { Json, JsonObject } from "../../core/events.ts";
import { allowedModels, allowedTools } from "../allow-lists.ts";
import type { Guardrail, ModelCall, PolicyOptions, Rewrite, ToolCall } from "../types.ts";
import { changeAt, textsAt } from "./argument-paths.ts";
import { matching, Pattern, type Test, watched } from "./patterns.ts";
import { type FileRule, type PolicyFile, ruleName } from "./schema.ts";

interface CompiledRule extends Omit<FileRule, "match"> {
  readonly name: string;
  readonly match: readonly { readonly path: string; readonly pattern: Pattern }[];
}

/** What a rule is tried on. A model call is one with no tool, whose only argument is `model`. */
type Subject = Pick<ToolCall, "agent" | "input"> & { readonly tool?: string };

/**
 * @example
 * const policy = createPolicy(compileRules(readPolicyFile("policy.json")));
 */
export function compileRules(file: PolicyFile): Required<Omit<PolicyOptions, "timeoutMs">> & PolicyOptions {
  const rules = file.rules.map(compile);
  const forModels = rules.filter(({ model }) => model !== undefined);
  const forTools = rules.filter(({ model, deny }) => model === undefined && deny !== undefined);
  return {
    guardrails: [
      ...(file.allowedTools ? [allowedTools(file.allowedTools)] : []),
      denials<ToolCall>(forTools, (call) => call),
    ],
    rewrites: rules.filter(({ rewrite }) => rewrite).map(rewriteOf),
    modelGuardrails: [
      ...(file.allowedModels ? [allowedModels(file.allowedModels)] : []),
      denials<ModelCall>(forModels, ({ agent, model = "" }) => ({ agent, input: { model } })),
    ],
    timeoutMs: file.timeoutMs,
  };
}

function compile(rule: FileRule, index: number): CompiledRule {
  const { agent, tool, model, flags, deny, rewrite } = rule;
  const sources = model === undefined ? (rule.match ?? {}) : { model };
  const match = Object.entries(sources).map(([path, source]) => ({
    path,
    pattern: new Pattern(source, flags),
  }));
  return { name: ruleName(rule, index), agent, tool, match, model, flags, deny, rewrite };
}

function firstMatch(rules: readonly CompiledRule[], subject: Subject): CompiledRule | undefined {
  const { agent, tool = "", input } = subject;
  const texts = new Map<string, string[]>();

  function isFound(path: string, pattern: Pattern, test: Test): boolean {
    let found = texts.get(path);
    if (!found) {
      found = textsAt(input, path);
      texts.set(path, found);
    }
    return found.some((text) => test(pattern, text));
  }

  return matching((test) =>
    rules.find(
      (rule) =>
        (rule.tool?.includes(tool) ?? true) &&
        (rule.agent?.includes(agent) ?? true) &&
        rule.match.every(({ path, pattern }) => isFound(path, pattern, test)),
    ),
  );
}

/** One guardrail for all the rules, so that they share one bound on their time. */
function denials<Call>(rules: readonly CompiledRule[], subjectOf: (call: Call) => Subject): Guardrail<Call> {
  return {
    name: "rules",
    check(call) {
      const rule = firstMatch(rules, subjectOf(call));
      return rule && { rule: rule.name, reason: rule.deny as string };
    },
  };
}

function rewriteOf(rule: CompiledRule): Rewrite {
  const edits = Object.entries(rule.rewrite ?? {}).map(([path, edit]) => ({
    path,
    pattern: new Pattern(edit.replace, rule.flags),
    everywhere: new RegExp(edit.replace, `${rule.flags ?? ""}g`),
    replacement: edit.with,
  }));
  return {
    name: rule.name,
    rewrite(call) {
      if (!firstMatch([rule], call)) return undefined;
      let input: Json = call.input;
      for (const { path, pattern, everywhere, replacement } of edits) {
        const texts = textsAt(input, path);
        if (!matching((test) => texts.some((text) => test(pattern, text)))) continue;
        input = watched(
          () => changeAt(input, path, (text) => text.replace(everywhere, replacement)),
          () => pattern.regexp,
        );
      }
      return input === call.input ? undefined : (input as JsonObject);
    },
  };
}
