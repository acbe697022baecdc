import { hookDenial, type PolicyDialect, preToolUse } from "../../core/agent/policy.ts";

export const policy: PolicyDialect = {
  holdingHooks: /^(?:pre.?tool.?use|tool.?start(?:ed)?)$/i,
  deny: hookDenial,
  // Codex 0.177 takes new arguments only with `allow`, and still asks for approval afterwards.
  rewrite: (updatedInput) => preToolUse({ permissionDecision: "allow", updatedInput }),
  hasLongIntegers: true,
  tools: `Bash apply_patch view_image update_plan request_user_input spawn_agent list_mcp_resources
    list_mcp_resource_templates read_mcp_resource create_goal update_goal`.split(/\s+/),
  moreTools: /^(?:collaboration|multi_agent_v1)[a-z_]+$/,
  toolArguments: { Bash: ["command"], apply_patch: ["command"] },
};
