import type { Json, JsonObject } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import type { ContentScreen } from "../pipeline/content-screen.ts";

/** A note's `plan` is content. With a part masked it would run differently, so it is dropped whole. */
export function screenNotes(notes: Map<string, Json>, screen: ContentScreen): void {
  for (const [key, note] of notes) {
    if (!isObject(note)) continue;
    const { plan, ...rest } = note as JsonObject;
    if (plan !== undefined && !screen.passesWhole(plan)) notes.set(key, rest);
  }
}
