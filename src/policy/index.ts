export { type AllowList, allowedModels, allowedTools } from "./allow-lists.ts";
export { unmatchedNames } from "./file/known-tools.ts";
export { PolicyFileError, parsePolicyFile, readPolicyFile } from "./file/reader.ts";
export { compileRules } from "./file/rules.ts";
export type { FileRule, PolicyFile } from "./file/schema.ts";
export { createPolicy } from "./policy.ts";
export type * from "./types.ts";
