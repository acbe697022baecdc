/** Runs one step inside pi, through its public extension API. pi loads this file, so it imports no package. */

import type { StepReport } from "../../../core/agent/recovery.ts";
import { isObject } from "../../../core/json.ts";
import type { Pi, PiContext, PiEvent } from "../extension/api.ts";
import { type News, type Order, STEP_COMMAND } from "./messages.ts";

interface StepContext extends PiContext {
  readonly model: unknown;
  readonly modelRegistry: { hasConfiguredAuth(model: unknown): boolean };
  isIdle(): boolean;
  abort(): void;
}

interface StepPi extends Pi {
  registerCommand(
    name: string,
    command: { handler(args: string, context: StepContext): Promise<void> },
  ): void;
  registerTool(tool: object): void;
  getActiveTools(): string[];
  setActiveTools(names: string[]): void;
  sendUserMessage(text: string): void;
}

type StepOrder = Extract<Order, { type: "step" }>;
type SubmissionAnswer = Extract<Order, { type: "verdict" }>;

/** pi tells an extension nothing when it drops a prompt, as it does if another extension handles it. */
const ACKNOWLEDGEMENT_MS = 60_000;

const tell = (news: News): Promise<unknown> => new Promise((resolve) => process.send?.(news, resolve));

export default function supervisedStep(pi: StepPi): void {
  let context: StepContext | undefined;
  let step: StepOrder | undefined;
  let phase: "waiting" | "prompted" | "running" | "over" = "waiting";
  let isAborted = false;
  let lastReply: PiEvent = {};
  let finish = (_report: StepReport): void => {};
  const verdicts = new Map<string, (verdict: SubmissionAnswer) => void>();
  /** As the model sent them. What pi passes to a tool has been coerced. */
  const submissions = new Map<unknown, unknown>();

  function abort(): void {
    if (isAborted) return;
    isAborted = true;
    for (const [callId, resolve] of verdicts)
      resolve({ type: "verdict", callId, accepted: false, message: "Aborted." });
    // Until the run has begun, pi has nothing to abort.
    if (phase === "running") context?.abort();
    if (phase === "waiting") finish({ ok: false, reason: "aborted before the prompt" });
  }

  function begin(order: StepOrder): void {
    step = order;
    if (order.tool) offer(order.tool);
    // pi leaves grep, find and ls inactive, since it has a shell.
    pi.setActiveTools([...new Set([...pi.getActiveTools(), ...(order.allowedTools ?? [])])]);
    phase = "prompted";
    pi.sendUserMessage(order.prompt);
    setInterval(() => {
      if (phase === "prompted" && context?.isIdle())
        finish({ ok: false, reason: "pi did not take the prompt" });
    }, ACKNOWLEDGEMENT_MS).unref();
  }

  function offer({ name, description, parameters }: NonNullable<StepOrder["tool"]>): void {
    // The model sees each field's schema, and pi lets anything through to the one validator.
    const fields = Object.entries(parameters.properties ?? {}).map(([key, schema]) => [
      key,
      { anyOf: [schema, {}] },
    ]);
    async function execute(callId: string, coerced: unknown): Promise<object> {
      const verdict = new Promise<SubmissionAnswer>((resolve) => verdicts.set(callId, resolve));
      await tell({ type: "submission", callId, input: submissions.get(callId) ?? coerced });
      const { accepted, message } = await verdict;
      if (!accepted) throw new Error(message);
      return { content: [{ type: "text", text: message }], details: undefined, terminate: true };
    }
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: { type: "object", properties: Object.fromEntries(fields) },
      execute,
    });
  }

  pi.registerCommand(STEP_COMMAND, {
    async handler(_args, given): Promise<void> {
      context = given;
      const finished = new Promise<StepReport>((resolve) => (finish = resolve));
      process.on("disconnect", abort).on("message", (order: Order) => {
        if (order.type === "verdict") verdicts.get(order.callId)?.(order);
        else if (order.type === "abort") abort();
        else if (!isAborted) begin(order);
      });
      if (!process.connected) abort();
      else if (given.model && given.modelRegistry.hasConfiguredAuth(given.model)) {
        await tell({ type: "ready", sessionId: given.sessionManager.getSessionId() });
      } else finish({ ok: false, reason: "pi has no model that it can call; run pi and log in" });
      const report = await finished;
      phase = "over";
      await tell({ type: "settled", report });
      process.channel?.unref();
    },
  });

  pi.on("agent_start", () => {
    if (phase !== "prompted") return;
    phase = "running";
    if (isAborted) context?.abort();
  });
  pi.on("tool_execution_start", ({ toolName, toolCallId, args }) => {
    if (toolName === step?.tool?.name) submissions.set(toolCallId, args);
  });
  // The gateway's gate is asked first. This one holds even if that gateway's policy lacks the step's list.
  pi.on("tool_call", ({ toolName }) => {
    const isAllowed =
      phase === "running" && !isAborted && (step?.allowedTools?.includes(String(toolName)) ?? true);
    return isAllowed ? undefined : { block: true, reason: `This step may not use ${String(toolName)} now.` };
  });
  pi.on("message_end", ({ message }) => {
    if (isObject(message) && message.role === "assistant") lastReply = message;
  });
  pi.on("agent_settled", ({ aborted }) => {
    if (phase === "waiting") return;
    const { stopReason, errorMessage = `the model's last reply ended with ${stopReason}` } = lastReply;
    const ok = !isAborted && aborted !== true && (stopReason === "stop" || stopReason === "toolUse");
    phase = "over";
    finish(ok ? { ok } : { ok, reason: String(errorMessage) });
  });
}
