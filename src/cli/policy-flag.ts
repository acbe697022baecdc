import type { Policy } from "../policy/types.ts";

export const POLICY_FLAG = ["--policy <file>", "judge each tool call by the rules in this file"] as const;

export interface LoadedPolicy {
  readonly policy: Policy;
  readonly timeoutMs: number | undefined;
  /** About rules that fit no known tool. */
  readonly warnings: readonly string[];
}

/** Throws `PolicyFileError`. `agents` are those that will post, by default all. */
export async function loadPolicy(path: string, agents?: readonly string[]): Promise<LoadedPolicy> {
  const { compileRules, createPolicy, readPolicyFile, unmatchedNames } = await import("../policy/index.ts");
  const file = readPolicyFile(path);
  return {
    policy: createPolicy(compileRules(file)),
    timeoutMs: file.timeoutMs,
    warnings: unmatchedNames(file, agents).map((note) => `${path}: ${note}`),
  };
}
