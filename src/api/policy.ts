export { type AllowList, allowedModels, allowedTools } from "../policy/allow-lists.ts";
export { unmatchedNames } from "../policy/file/known-tools.ts";
export { PolicyFileError, parsePolicyFile, readPolicyFile } from "../policy/file/reader.ts";
export { compileRules } from "../policy/file/rules.ts";
export type { FileRule, PolicyFile } from "../policy/file/schema.ts";
export { createPolicy } from "../policy/policy.ts";
export type * from "../policy/types.ts";
