import type { PolicyDialect } from "../../core/agent/policy.ts";

export const policy: PolicyDialect = {};
