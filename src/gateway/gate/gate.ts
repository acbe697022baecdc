import { type Classifier, createClassifier } from "../../classification/classifier.ts";
import { finder, SPELLINGS } from "../../classification/fields.ts";
import type { AgentRules, Payload } from "../../classification/rules.ts";
import { isObject } from "../../core/json.ts";
import type { Signal, ToolStart } from "../../core/signals.ts";
import type { Entry } from "../../pipeline/pipeline.ts";
import { unjudged } from "../../policy/policy.ts";
import type { Policy, ToolCall, Verdict } from "../../policy/types.ts";
import { faultReason, UNJUDGED_HEADER, VERDICT_HEADER } from "../../policy/wire.ts";
import { sessionKey } from "../../scopes/session-store.ts";
import type { Tool } from "../../scopes/state.ts";
import { countersOf } from "../../scopes/tree.ts";
import type { Exchange, Reply } from "../http/exchange.ts";
import type { ReadHook, ReceivedHook } from "../journal/hook-line.ts";
import { now, type Recorder } from "../recorder.ts";
import { type Dialect, dialectOf } from "./dialects.ts";
import { faultMark, unjudgedSignals, verdictSignals } from "./verdict-signals.ts";

export interface GateOptions {
  readonly agent: AgentRules;
  readonly recorder: Recorder;
  readonly policy: Policy | undefined;
  /** The reply that says nothing. */
  readonly neutral: Reply;
}

const findInput = finder(SPELLINGS.input);
const isStart = (signal: Signal): signal is ToolStart => signal.type === "tool.start";

function labelled(reply: Reply, decision: Verdict["decision"] | "none"): Reply {
  return { ...reply, headers: { ...reply.headers, [VERDICT_HEADER]: decision } };
}

/** Records one agent's hooks and answers them. A verdict is in the journal before the agent hears it. */
export class Gate {
  readonly #recorder: Recorder;
  readonly #policy: Policy | undefined;
  readonly #dialect: Dialect;
  /** The pipeline's own masks what it reads, and has reported any problem already. */
  readonly #readUnmasked: Classifier;
  readonly #neutral: Reply;
  readonly #allowed: Reply;

  constructor({ agent, recorder, policy, neutral }: GateOptions) {
    this.#recorder = recorder;
    this.#policy = policy;
    this.#dialect = dialectOf(agent.name);
    this.#readUnmasked = createClassifier(agent, () => {});
    this.#neutral = policy ? labelled(neutral, "none") : neutral;
    this.#allowed = labelled(neutral, "allow");
  }

  answer(exchange: Exchange, hook: ReceivedHook, read: ReadHook): Reply | Promise<Reply> {
    const policy = this.#policy;
    const said = exchange.header(UNJUDGED_HEADER);
    const matters = policy !== undefined || (said !== undefined && !said.endsWith("unasked"));
    const { hook: name = "", signals } = read.entry.observation;
    if (!matters || !(this.#dialect.hooks?.test(name) ?? signals.some(isStart))) {
      this.#recorder.recordHook(read, () => exchange.replyEarly?.(this.#neutral));
      return this.#neutral;
    }

    const unmasked = this.#readUnmasked(hook.payload, hook.headers);
    const start = unmasked?.signals.find(isStart);
    // No hook will end such a call, so its scope closes as it is recorded. That must wait for the verdict.
    if (!start?.endless) this.#recorder.recordHook(read);
    if (!policy || said !== undefined) {
      if (start) this.#record(read, start, unjudgedSignals(start, said ?? ""));
      return this.#neutral;
    }
    if (!unmasked || start?.name === undefined) {
      return labelled(this.#dialect.deny(faultReason("handler", "the hook names no tool")), "deny");
    }

    const counters = countersOf(this.#scopeOf(read.entry));
    const call: ToolCall = {
      agent: hook.agent,
      sessionId: unmasked.sessionId,
      tenant: hook.tenant,
      subagentId: unmasked.subagentId,
      runSeq: counters?.run_seq,
      attemptIndex: counters?.attempt_index,
      turnSeq: counters?.turn_seq,
      tool: start.name,
      id: start.id,
      input: start.input ?? {},
    };
    const conclude = (given: Verdict): Reply => {
      const verdict = applicable(given, start, hook);
      // An agent that has stopped waiting will not do as the verdict says.
      const news = exchange.isAbandoned() ? [faultMark(start, "timeout")] : verdictSignals(start, verdict);
      this.#record(read, start, news);
      return this.#replyTo(start, verdict);
    };
    return policy.judge(call).then(conclude, (error) => conclude(unjudged("policy", error)));
  }

  #replyTo({ id }: ToolStart, verdict: Verdict): Reply {
    if (verdict.decision === "allow") return this.#allowed;
    return verdict.decision === "deny"
      ? labelled(this.#dialect.deny(verdict.reason), "deny")
      : labelled(this.#dialect.rewrite(verdict.input, id), "rewrite");
  }

  /** The open call that a recorded hook started. */
  #scopeOf({ session, observation }: Entry): Tool | undefined {
    const start = observation.signals.find(isStart);
    const tools = this.#recorder.pipeline.engine.sessions.open.get(sessionKey(session))?.tools;
    if (!tools || !start || start.endless) return undefined;
    return start.id === undefined ? [...tools.values()].at(-1) : tools.get(start.id);
  }

  #record(read: ReadHook, start: ToolStart, signals: readonly Signal[]): void {
    const recorder = this.#recorder;
    const { entry } = read;
    const isBlocked = signals.some(({ type }) => type === "tool.end");
    const opens = start.endless === true && isBlocked;
    if (start.endless && !isBlocked) recorder.recordHook(read);
    if (signals.length === 0) return;

    // A hook that is delivered twice is judged twice, and marked once.
    const tool = this.#scopeOf(entry);
    const marked = [...(tool?.marks ?? []), ...(tool?.waitingMarks ?? [])].map(({ name }) => name);
    const news = signals.filter((signal) => signal.type !== "mark" || !marked.includes(signal.name ?? ""));
    const heardAt = now();
    const { observation } = entry;
    recorder.recordEntry({
      ...entry,
      heardAt,
      observation: recorder.pipeline.mask({
        ...observation,
        // On the sender's clock, as the hook is.
        at: observation.at + heardAt - (entry.heardAt ?? observation.at),
        signals: opens ? [{ ...start, endless: undefined }, ...news] : news,
      }),
    });
  }
}

/** Refuses a rewrite that the agent could not apply, since the call would then run as it was. */
function applicable(verdict: Verdict, { byUser }: ToolStart, { payload }: ReceivedHook): Verdict {
  if (verdict.decision !== "rewrite" || (!byUser && isObject(findInput(payload as Payload)))) return verdict;
  const rule = verdict.rules.join(",");
  const what = byUser ? "a command that the user typed" : "a call whose arguments are not an object";
  return {
    decision: "deny",
    rule,
    reason: `"${rule}" would rewrite this, but ${what} cannot be rewritten.`,
    rewritten: verdict,
  };
}
