import * as z from "zod";

/** Agents' names for tools that run commands or code, write files, or start an agent that can. */
const MUTATING =
  /^(?:(?:ba|z)?sh|user_bash|powershell|(?:local_)?shell(?:_command)?|(?:unified_)?exec(?:_command)?|write_stdin|codemode|monitor|write|(?:multi|notebook)?edit|apply_patch|agent|task|\w*spawn_agent)$/i;

export const executorSchema = z.object({
  enforcesAllowedTools: z.literal(
    true,
    "An executor that does not enforce allowedTools cannot be supervised",
  ),
  readOnlyTools: z.array(
    z.string().refine((tool) => !MUTATING.test(tool), { error: ({ input }) => `${input} is not read-only` }),
  ),
  run: z.function(),
  survivors: z.function().optional(),
});
