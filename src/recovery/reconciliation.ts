/** What an agent reports of a repair that did not end well, and what keeps another from starting. */
import * as z from "zod";
import type { OpenCommand, RunStatus } from "../scopes/index.ts";
import { someText } from "./plan.ts";
import { parseWith, refusal, type Validated } from "./validation.ts";

export const reconciliationSchema = z.strictObject({
  editsFinished: z.boolean(),
  summary: z.string().optional(),
  commands: z.array(
    z.strictObject({
      /** The tool call's, for a command that the prompt lists. */
      id: z.string().optional(),
      command: someText,
      disposition: z.enum(["stopped", "running", "uncertain"]),
      evidence: someText,
    }),
  ),
});

export type Reconciliation = z.output<typeof reconciliationSchema>;

/** Something that may still be running. */
export interface Blocker {
  /** Who says so. */
  readonly source: "scopes" | "reconciliation" | "executor";
  readonly what: string;
  readonly reason: string;
}

export const nameOf = ({ tool, command, id }: OpenCommand): string =>
  command ?? (id === undefined ? tool : `${tool} ${id}`);

export const STATE_WORDS: Readonly<Record<OpenCommand["state"], string>> = {
  open: "it has not ended",
  background: "it runs in the background",
  unknown: "nothing says that it stopped",
  interrupted: "it was cut off, and what it started may live on",
};

/** Each of `doubted` needs a disposition. */
export function validateReconciliation(
  input: unknown,
  doubted: readonly OpenCommand[],
): Validated<Reconciliation> {
  const parsed = parseWith(reconciliationSchema, input);
  if (!parsed.value) return parsed;
  const covered = new Set(parsed.value.commands.map(({ id }) => id));
  const reasons = doubted
    .filter(({ id }) => id !== undefined && !covered.has(id))
    .map((command) => `commands: No entry has the id ${JSON.stringify(command.id)}, for: ${nameOf(command)}`);
  return reasons.length > 0 ? refusal(reasons) : parsed;
}

/** The ids of the commands that it shows to have stopped. */
export function stoppedIn({ commands }: Reconciliation): string[] {
  return commands.flatMap(({ id, disposition }) => (disposition === "stopped" && id) || []);
}

export function reportedBlockers({ commands }: Reconciliation): Blocker[] {
  return commands
    .filter(({ disposition }) => disposition !== "stopped")
    .map(({ command, disposition, evidence }) => ({
      source: "reconciliation",
      what: command,
      reason: `${disposition}: ${evidence}`,
    }));
}

/** The agent's evidence clears a command whose end was reported. It never overrules what the scopes lack. */
export function scopeBlockers({ settled, commands }: RunStatus, stopped: readonly string[]): Blocker[] {
  const blockers = commands
    .filter(({ id, state }) => state !== "interrupted" || id === undefined || !stopped.includes(id))
    .map(
      (command): Blocker => ({ source: "scopes", what: nameOf(command), reason: STATE_WORDS[command.state] }),
    );
  return settled ? blockers : [unsettled("repair"), ...blockers];
}

export function unsettled(kind: string, cause = "no hook says that it has settled"): Blocker {
  return { source: "scopes", what: `the agent's ${kind} run`, reason: cause };
}

export const UNRECONCILED: Blocker = {
  source: "reconciliation",
  what: "the last repair",
  reason: "it is not reconciled",
};
