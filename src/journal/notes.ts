import type { Json, JsonObject, Micros } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import { formatTime } from "../core/time.ts";
import type { ContentScreen } from "../pipeline/content-screen.ts";
import type { NoteRecord } from "./records.ts";

export function noteOf(key: string, value: Json, at: Micros): NoteRecord {
  return { kind: "turnscope.note", ts: formatTime(at), key, value };
}

/** A note's `plan` is content. With a part masked it would run differently, so it is dropped whole. */
export function screenNotes(notes: Map<string, Json>, screen: ContentScreen): void {
  for (const [key, note] of notes) {
    if (!isObject(note)) continue;
    const { plan, ...rest } = note as JsonObject;
    if (plan !== undefined && !screen.passesWhole(plan)) notes.set(key, rest);
  }
}
