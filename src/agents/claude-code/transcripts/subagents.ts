/** The subagents that one file of Claude Code's tells of, whether or not their rows are in it. */
import type { TaskEnd } from "../../../classification/claude-code/prompts.ts";
import type { ReaderContext, Row } from "../../../core/agent/transcripts.ts";
import type { Micros, Outcome } from "../../../core/events.ts";
import { type Ending, type ToolEnd, wrap } from "../../../core/signals.ts";
import { fieldsOf } from "../../../models/fields.ts";
import { asText, recorded } from "../../../transcripts/format.ts";
import { hasOwnFile, subagentIdOf } from "./files.ts";
import { ClaudeThread } from "./thread.ts";

/** Claude Code runs these errands of its own as subagents, and names the errand in the id. */
const ERRAND = /^a(compact|prompt_suggestion|side_question)-/;
const OUTCOMES: Record<string, Outcome> = { completed: "ok", failed: "error" };

export class Subagents {
  /** The subagent whose file this is. */
  readonly ownId: string | undefined;
  readonly threads = new Map<string, ClaudeThread>();
  readonly #context: ReaderContext;
  readonly #chains = new Map<unknown, string>();
  /** By the call that started each: those that only progress rows tell of, or `undefined` if they have a file. */
  readonly #reported = new Map<string | undefined, string | undefined>();
  readonly #inBackground = new Set<string>();
  #meta: Row | undefined;

  constructor(context: ReaderContext) {
    this.#context = context;
    this.ownId = subagentIdOf(context.path);
  }

  /** Whether this is the file of a subagent that was handed its parent's conversation. */
  get inherits(): boolean {
    return this.ownId !== undefined && (ERRAND.test(this.ownId) || this.#ownMeta().agentType === "fork");
  }

  /** The row's subagent, if it has one. Older versions keep subagents in the main file, as side chains. */
  threadOf(row: Row): ClaudeThread | undefined {
    const id =
      this.ownId ?? (row.isSidechain === true ? (asText(row.agentId) ?? this.#chainOf(row)) : undefined);
    return id === undefined ? undefined : (this.threads.get(id) ?? this.#open(id));
  }

  /** The thread that a progress row adds to, unless the subagent's own file tells it all. */
  reportedBy(row: Row, progress: Row, at: Micros): ClaudeThread | undefined {
    const [id, toolId] = [asText(progress.agentId), asText(row.parentToolUseID)];
    if (id === undefined) return undefined;
    if (!this.#reported.has(toolId)) {
      const isMissing = !hasOwnFile(id, this.#context.path);
      this.#reported.set(toolId, isMissing ? id : undefined);
      const sent = asText(progress.prompt) ?? "";
      const prompt = { at, key: id, text: sent, sent, tentative: false };
      if (isMissing) (this.threads.get(id) ?? this.#open(id, toolId)).prompt(prompt, false);
    }
    return this.#reported.get(toolId) === undefined ? undefined : this.threads.get(id);
  }

  /** A call is about to end, and with it any subagent that it waited for. */
  returned({ id: toolId, spawned, outcome, output, error }: ToolEnd, at: Micros): void {
    const id = spawned?.id ?? this.#reported.get(toolId);
    if (id === undefined) {
      // The oldest results do not name their side chain.
      const chains = spawned && this.ownId === undefined ? this.threads.values() : [];
      for (const thread of chains) if (thread.hasAnswered) thread.end();
    } else if (spawned?.background) this.#inBackground.add(id);
    else {
      const ending = { outcome, error, output: wrap("answer", output?.result) };
      if (this.#endedHere(id, ending, at)) return;
      // Its own rows may give no stop reason. If they do, their word stands.
      const end = { type: "subagent.end", ...ending, inferred: "tool_returned" } as const;
      this.#context.emit(recorded(at, { subagentId: id }, end));
    }
  }

  notified({ task, status }: TaskEnd, at: Micros): void {
    if (this.#inBackground.delete(task))
      this.#endedHere(task, { outcome: OUTCOMES[status] ?? "interrupted" }, at);
  }

  /** Ends a subagent that has no file of its own. False if it has one. */
  #endedHere(id: string, ending: Ending, at: Micros): boolean {
    const { emit, path } = this.#context;
    const thread = this.threads.get(id);
    if (!thread && hasOwnFile(id, path)) return false;
    if (thread?.hasAnswered) thread.end(ending);
    else {
      // Progress rows leave out the call that gives the answer.
      const subagentId = thread ? id : this.ownId;
      emit(recorded(at, { subagentId }, { type: "gap", reason: "subagent_transcript_missing" }));
      thread?.end(ending, at);
    }
    return true;
  }

  #open(id: string, spawnedBy?: string): ClaudeThread {
    const meta = id === this.ownId ? this.#ownMeta() : {};
    const background = typeof meta.requestShape === "string" ? meta.requestShape === "background" : undefined;
    const start = {
      type: "subagent.start",
      spawnedBy: spawnedBy ?? asText(meta.toolUseId),
      background,
    } as const;
    const thread = new ClaudeThread(this.#context, { id, type: asText(meta.agentType), start });
    const errand = ERRAND.exec(id)?.[1];
    thread.purpose = errand === "compact" ? "compaction" : errand;
    this.threads.set(id, thread);
    return thread;
  }

  /** It is written just after the subagent's file is begun. */
  #ownMeta(): Row {
    const { path, readJson } = this.#context;
    this.#meta ??= fieldsOf(readJson(path.replace(/\.jsonl$/, ".meta.json")));
    return this.#meta;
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
}
