/** What the executor and its extension tell each other, over the process's IPC channel. */
import type { StepReport, SubmissionTool } from "../../../core/agent/recovery.ts";

/** The extension's command, in which pi runs the whole step. */
export const STEP_COMMAND = "turnscope-step";

export type Order =
  | {
      readonly type: "step";
      readonly prompt: string;
      readonly allowedTools?: readonly string[];
      readonly tool?: Omit<SubmissionTool, "submit">;
    }
  | { readonly type: "abort" }
  | ({ readonly type: "verdict"; readonly callId: string } & ReturnType<SubmissionTool["submit"]>);

export type News =
  | { readonly type: "ready"; readonly sessionId: string }
  | { readonly type: "submission"; readonly callId: string; readonly input: unknown }
  | { readonly type: "settled"; readonly report: StepReport };
