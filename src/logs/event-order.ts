/**
 * Many hook scripts keep one log for each event, with no times. Read one after another, those put every tool's end
 * before any start, and the prompts last. The ids of prompts and tools give most of the order back.
 */
import type { Observation, SessionRef } from "../core/signals.ts";

interface Hook {
  readonly session: SessionRef;
  readonly observation: Observation;
}

const MAX_HELD_BYTES = 64 * 2 ** 20;
/** The parts of a run, in order. */
const [PROMPT, TOOLS, SUBAGENT_STARTS, SUBAGENT_WORK, SUBAGENT_ENDS, RETURNS, MARKS, STOPS] = [
  0, 1, 2, 3, 4, 5, 6, 7,
];

const typeOf = ({ observation }: Hook): string | undefined => observation.signals[0]?.type;

function toolIdOf({ observation: { signals } }: Hook): string | undefined {
  const [first] = signals;
  return first?.type === "tool.start" || first?.type === "tool.end" ? first.id : undefined;
}

/** A log in the order of events has no prompt after its own work, and no start after its own end. */
function isOutOfOrder(hooks: readonly Hook[]): boolean {
  const seen = new Set<string>();
  return hooks.some((hook) => {
    const { runKey } = hook.observation;
    const [type, toolId] = [typeOf(hook), toolIdOf(hook)];
    if (type === "run.start" && seen.has(`run/${runKey}`)) return true;
    if (type === "tool.start" && seen.has(`tool/${toolId}`)) return true;
    if (type === "tool.end" && toolId !== undefined) seen.add(`tool/${toolId}`);
    if (runKey !== undefined && (type === "turn.end" || toolId !== undefined)) seen.add(`run/${runKey}`);
    return false;
  });
}

/** The prompts' own log has the order of most runs. Any other run follows the one before it in its log. */
function placesOfRuns(hooks: readonly Hook[]): Map<string, number> {
  const places = new Map<string, number>();
  for (const hook of hooks) {
    const { runKey } = hook.observation;
    if (typeOf(hook) === "run.start" && runKey !== undefined && !places.has(runKey))
      places.set(runKey, places.size);
  }
  let previous: { name?: string; place: number } = { place: -1 };
  for (const { observation } of hooks) {
    const { runKey, hook: name } = observation;
    if (runKey === undefined) continue;
    const place =
      places.get(runKey) ?? (previous.name === name ? previous.place : -1) + 1 / (hooks.length + 1);
    places.set(runKey, place);
    previous = { name, place };
  }
  return places;
}

function sorted<Kind extends Hook>(hooks: readonly Kind[]): Kind[] {
  const runs = placesOfRuns(hooks);
  const starts = new Map<string | undefined, { index: number; spawns: boolean }>();
  for (const [index, { observation }] of hooks.entries()) {
    const [first] = observation.signals;
    if (first?.type === "tool.start") starts.set(first.id, { index, spawns: first.spawns !== undefined });
  }

  function placeOf(hook: Hook, index: number): [run: number, part: number, index: number] {
    const { runKey, subagentId } = hook.observation;
    const type = typeOf(hook);
    if (type === "session.start") return [-3, 0, index];
    if (type === "session.end") return [Number.MAX_VALUE, 0, index];
    const run = runs.get(runKey ?? "") ?? -2;
    if (type === "run.start") return [run, PROMPT, index];
    if (type === "subagent.start") return [run, SUBAGENT_STARTS, index];
    if (type === "subagent.end") return [run, SUBAGENT_ENDS, index];
    if (type === "turn.end") return [run, STOPS, index];
    if (type !== "tool.start" && type !== "tool.end") return [run, MARKS, index];
    const start = type === "tool.end" ? starts.get(toolIdOf(hook)) : undefined;
    const part = subagentId === undefined ? (start?.spawns ? RETURNS : TOOLS) : SUBAGENT_WORK;
    return [run, hook.observation.signals.length > 1 ? MARKS : part, start ? start.index + 0.5 : index];
  }

  return hooks
    .map((hook, index) => ({ hook, place: placeOf(hook, index) }))
    .sort(({ place: a }, { place: b }) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2])
    .map(({ hook }) => hook);
}

export interface OrderSink<Kind> {
  onHook(hook: Kind): void;
  /** Hears of a session whose logs are by event, and whose hooks do not say which prompt they belong to. */
  onUnordered(first: Kind): void;
}

/** Holds untimed hooks for as long as each session's come event by event. An ordinary log soon breaks that. */
export class EventOrder<Kind extends Hook> {
  readonly #sink: OrderSink<Kind>;
  #held: Kind[] | undefined = [];
  #heldBytes = 0;
  readonly #sessions = new Map<string, { hooks: Kind[]; names: Set<string | undefined> }>();

  constructor(sink: OrderSink<Kind>) {
    this.#sink = sink;
  }

  /** `bytes` is its size in the log. */
  add(hook: Kind, bytes: number): void {
    const held = this.#held;
    if (!held) return this.#sink.onHook(hook);
    held.push(hook);
    this.#heldBytes += bytes;
    if (this.#heldBytes < MAX_HELD_BYTES && this.#fits(hook)) return;
    this.#held = undefined;
    this.#sessions.clear();
    for (const one of held) this.#sink.onHook(one);
  }

  end(): void {
    const held = this.#held ?? [];
    const sessions = [...this.#sessions.values()].map(({ hooks }) => hooks);
    const disordered = new Set(sessions.filter(isOutOfOrder));
    const inOrder = sessions.flatMap((hooks) => {
      if (!disordered.has(hooks)) return hooks;
      const unkeyed = hooks.filter((hook) => typeOf(hook) === "run.start" && !hook.observation.runKey);
      if (unkeyed.length > 1) this.#sink.onUnordered(unkeyed[0] as Kind);
      return sorted(hooks);
    });
    // The made-up times keep their order.
    for (const [index, hook] of (disordered.size > 0 ? inOrder : held).entries()) {
      this.#sink.onHook({
        ...hook,
        observation: { ...hook.observation, at: (held[index] as Kind).observation.at },
      });
    }
    this.#held = undefined;
    this.#sessions.clear();
  }

  #fits(hook: Kind): boolean {
    const { timeInferred, hook: name } = hook.observation;
    const { sessionId } = hook.session;
    const session = this.#sessions.get(sessionId) ?? { hooks: [], names: new Set() };
    if (!timeInferred || (session.names.has(name) && session.hooks.at(-1)?.observation.hook !== name))
      return false;
    this.#sessions.set(sessionId, session);
    session.names.add(name);
    session.hooks.push(hook);
    return true;
  }
}
