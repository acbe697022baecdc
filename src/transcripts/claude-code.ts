/** Claude Code's transcripts: a file for each session, and beside it a folder of subagents and other model calls. */
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { amount, count, lenient, text, textOf } from "../classification/fields.ts";
import type { Micros } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import { parseTime } from "../core/time.ts";
import { anthropicSpending } from "../models/usage.ts";
import { ClaudeThread } from "./claude-code-thread.ts";
import {
  asText,
  type ReaderContext,
  type Row,
  type RowReader,
  recorded,
  type TranscriptFormat,
} from "./format.ts";
import { entriesOf } from "./home-directory.ts";

const subagentMeta = z
  .object({ agentType: text, toolUseId: text, requestShape: text })
  .catch({ agentType: undefined, toolUseId: undefined, requestShape: undefined });
const apiError = lenient(z.object({ status: count, formatted: text, message: text }));
const runningCost = z.object({
  totalCostUSD: amount,
  hasUnknownModelCost: z.unknown().optional(),
  modelUsage: z.record(z.string(), z.object({ outputTokens: count })),
});

const SUBAGENT_FILE = /^agent-(.+)\.jsonl$/;
const MAIN_SOURCE = /^(?:sdk|repl_main_thread|agent:)/;

class ClaudeReader implements RowReader {
  readonly #context: ReaderContext;
  readonly #fileSubagent: string | undefined;
  readonly #threads = new Map<string | undefined, ClaudeThread>();
  readonly #chains = new Map<unknown, string>();
  /** A fork begins with a copy of its source's rows. */
  #inCopy = false;
  #at: Micros = 0;
  /** The side call, such as a compaction, that was sent and not yet answered. */
  #sent: { at: Micros; model?: string; id?: string } | undefined;
  #spent = { costUsd: 0, outputTokens: 0 };

  constructor(context: ReaderContext) {
    this.#context = context;
    this.#fileSubagent = SUBAGENT_FILE.exec(basename(context.path))?.[1];
  }

  read(row: Row): void {
    this.#at = parseTime(row.timestamp) ?? this.#at;
    if (row.agentId === "model-calls") return this.#sideCall(row);
    switch (row.type) {
      case "assistant":
        return isObject(row.message) ? this.#assistant(row, row.message) : undefined;
      case "user":
        return isObject(row.message) ? this.#user(row, row.message.content) : undefined;
      case "api-request":
        return this.#request(row);
      case "system":
        return this.#system(row);
      case "cost-state":
        return this.#cost(row);
    }
  }

  pause(): void {
    for (const thread of this.#threads.values()) thread.pause();
  }

  finish(): void {
    for (const thread of this.#threads.values()) {
      if (thread.catchUp(Number.POSITIVE_INFINITY)) this.#inCopy = false;
      if (this.#inCopy) thread.forgetPrompt();
      thread.finish();
    }
  }

  /** The row's thread, once it has taken up the requests that came before the row in time. */
  #thread(row: Row): ClaudeThread {
    const thread = this.#threadOf(row);
    // Within one millisecond, a prompt comes before its request, and a reply after.
    const at = row.type === "user" ? this.#at - 1 : this.#at;
    // A copy holds no requests.
    if (thread.catchUp(row.timestamp ? at : Number.POSITIVE_INFINITY, asText(row.requestRef)))
      this.#inCopy = false;
    return thread;
  }

  /** Older versions keep subagents in the main file, as side chains. */
  #threadOf(row: Row): ClaudeThread {
    const id =
      this.#fileSubagent ??
      (row.isSidechain === true ? (asText(row.agentId) ?? this.#chainOf(row)) : undefined);
    let thread = this.#threads.get(id);
    if (thread) return thread;
    const { emit, path, readJson } = this.#context;
    if (id === undefined) thread = new ClaudeThread(emit);
    else {
      const meta = subagentMeta.parse(this.#fileSubagent && readJson(path.replace(/\.jsonl$/, ".meta.json")));
      const background = meta.requestShape === undefined ? undefined : meta.requestShape === "background";
      const start = { type: "subagent.start", spawnedBy: meta.toolUseId, background } as const;
      thread = new ClaudeThread(emit, { subagentId: id, subagentType: meta.agentType }, start);
    }
    this.#threads.set(id, thread);
    return thread;
  }

  /** The oldest side chains have no id, so each is named after its first row. */
  #chainOf({ uuid, parentUuid }: Row): string {
    const chain =
      this.#chains.get(uuid) ??
      this.#chains.get(parentUuid) ??
      (parentUuid === null ? asText(uuid) : undefined) ??
      "sidechain";
    this.#chains.set(uuid, chain);
    return chain;
  }

  #assistant(row: Row, message: Row): void {
    const thread = this.#thread(row);
    const id = asText(message.id) ?? asText(row.uuid);
    const isMarkedCopy = row.requestSessionId !== undefined && row.requestSessionId !== row.sessionId;
    // Gateways in front of other providers may give every message one id.
    this.#inCopy =
      isMarkedCopy || (id !== undefined && !this.#context.claim(`${id}/${row.requestId}/${row.timestamp}`));
    if (this.#inCopy) return thread.forgetPrompt();
    if (row.isApiErrorMessage === true) {
      const failure = {
        outcome: "error",
        error: textOf(message.content),
        httpStatus: count.parse(row.apiErrorStatus),
      } as const;
      thread.fail(failure, this.#at, true);
    } else if (message.model !== "<synthetic>") {
      thread.reply(row, message, this.#at);
    }
  }

  #user(row: Row, content: unknown): void {
    const results = Array.isArray(content)
      ? content.filter((block) => isObject(block) && block.type === "tool_result")
      : [];
    for (const block of results) this.#thread(row).toolResult(row, block, this.#at);
    if (results.length > 0 || row.isCompactSummary === true) return;

    const said = textOf(content) ?? "";
    // A command's output can be dated after the next prompt's request.
    if (/^<(?:local-command-|bash-std)/.test(said) && row.isMeta !== true)
      return this.#threadOf(row).forgetPrompt();
    const thread = this.#thread(row);
    if (said.startsWith("Stop hook feedback:")) return this.#inCopy ? undefined : thread.blockStop();
    if (row.isMeta === true) return;
    if (said.startsWith("[Request interrupted by user"))
      return this.#inCopy ? undefined : thread.interrupt(this.#at);
    const key = asText(row.promptId) ?? asText(row.uuid) ?? `at-${this.#at}`;
    thread.prompt({ at: this.#at, key, text: said }, this.#inCopy);
  }

  #request(row: Row): void {
    const source = asText(row.querySource);
    // Other sources run beside the conversation, and their replies are not written here.
    if (source !== undefined && !MAIN_SOURCE.test(source)) return;
    const model = isObject(row.params) ? asText(row.params.model) : undefined;
    this.#threadOf(row).request({ id: asText(row.id), at: this.#at, model }, this.#inCopy);
  }

  #system(row: Row): void {
    const thread = this.#thread(row);
    if (this.#inCopy) return;
    if (row.subtype === "api_error") {
      const error = apiError.parse(row.error);
      const failure = {
        outcome: "error",
        httpStatus: error?.status,
        error: error?.formatted ?? error?.message,
      } as const;
      thread.fail(failure, this.#at, false);
    } else if (Array.isArray(row.hookAdditionalContext) && row.hookAdditionalContext.length > 0) {
      thread.blockStop();
    } else if (row.subtype === "stop_hook_summary" || row.subtype === "turn_duration") {
      thread.stopHooksRan();
    }
  }

  #sideCall({ attachment, uuid }: Row): void {
    if (!isObject(attachment)) return;
    const { sent, came, source } = attachment;
    if (isObject(sent)) this.#sent = { at: this.#at, model: asText(sent.model), id: asText(uuid) };
    if (!isObject(came) || !this.#context.claim(`${uuid}/${this.#at}`)) return;
    const failed = came.isAnswered === false ? "error" : "ok";
    this.#context.emit(
      recorded(
        this.#at,
        { since: this.#sent?.at },
        {
          type: "llm.end",
          id: asText(uuid),
          provider: "anthropic",
          model: this.#sent?.model,
          purpose: source === "compact" ? "compaction" : (asText(source) ?? "side_call"),
          finishReason: asText(came.stop_reason),
          outcome: came.isAborted === true ? "interrupted" : failed,
          ...anthropicSpending(came.usage),
        },
      ),
    );
  }

  /** The row holds running totals, which go on across resumes. */
  #cost(row: Row): void {
    this.#threadOf(row).processEnded();
    const totals = runningCost.safeParse(row).data;
    if (!totals?.totalCostUSD || totals.hasUnknownModelCost) return;
    const outputTokens = Object.values(totals.modelUsage).reduce(
      (sum, model) => sum + (model.outputTokens ?? 0),
      0,
    );
    const before = outputTokens < this.#spent.outputTokens ? { costUsd: 0, outputTokens: 0 } : this.#spent;
    this.#spent = { costUsd: totals.totalCostUSD, outputTokens };
    const more = {
      costUsd: totals.totalCostUSD - before.costUsd,
      outputTokens: outputTokens - before.outputTokens,
    };
    if (more.outputTokens > 0) this.#context.emit(recorded(this.#at, {}, { type: "cost", ...more }));
  }
}

export const claudeCodeFormat: TranscriptFormat = {
  folders: ["projects"],
  idInName: (name) => /^(.+)\.jsonl$/.exec(name)?.[1],
  skipLine: /^\{"type":"(?:api-request-(?:blob|shape)|file-history-snapshot|progress)"/,

  identify(path, rows) {
    const cwd = asText(rows.find((row) => row.cwd)?.cwd);
    const owner = /([^\\/]+)[\\/]subagents[\\/]/.exec(path)?.[1];
    if (owner) return { sessionId: owner, isMain: false, cwd };
    // Older versions keep a subagent's file beside its session's.
    if (!SUBAGENT_FILE.test(basename(path)))
      return { sessionId: basename(path, ".jsonl"), isMain: true, cwd };
    const sessionId = asText(rows.find((row) => row.sessionId)?.sessionId);
    return sessionId === undefined ? undefined : { sessionId, isMain: false, cwd };
  },

  relatedFiles(path) {
    const files: string[] = [];
    const folders = [join(dirname(path), basename(path, ".jsonl"), "subagents")];
    for (const folder of folders) {
      for (const entry of entriesOf(folder)) {
        if (entry.isDirectory()) folders.push(join(folder, entry.name));
        else if (SUBAGENT_FILE.test(entry.name) || entry.name === "calls.jsonl.record")
          files.push(join(folder, entry.name));
      }
    }
    return files.sort();
  },

  subagentFile: (id, mainPath) => join(dirname(mainPath), `agent-${basename(id)}.jsonl`),

  reader: (context) => new ClaudeReader(context),
};
