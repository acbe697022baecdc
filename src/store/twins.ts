/** Finds the scopes that hooks and files tell of under different ids. Only their times show them to be one. */
import type { ScopeRow } from "./rows.ts";

/** A hook is dated when it arrives, which is a little after its row was. */
export const HOOK_DELAY = 250_000;

function kindOf({ role, name, subagent_id, call_id, purpose, summary }: ScopeRow): string {
  // Only hooks number the commands that a user types.
  const identity = role === "tool" ? summary : role === "llm" ? call_id : undefined;
  return JSON.stringify([role, role === "tool" && name, subagent_id, purpose, identity]);
}

/** `undefined` if they lie too far apart to be one. */
function distance(hooked: ScopeRow, filed: ScopeRow): number | undefined {
  const filedEnd = filed.end_at ?? filed.start_at;
  const hookedEnd = hooked.end_at ?? hooked.start_at;
  if (Math.max(hooked.start_at, filed.start_at) - Math.min(hookedEnd, filedEnd) > HOOK_DELAY)
    return undefined;
  return Math.abs(hooked.start_at - filed.start_at) + Math.abs((hooked.end_at ?? filedEnd) - filedEnd);
}

/** Each row is in one pair at most, and the closest pairs are made first. */
export function twinsAmong(rows: readonly ScopeRow[]): { hooked: ScopeRow; filed: ScopeRow }[] {
  const hookedByKind = new Map<string, ScopeRow[]>();
  for (const row of rows.filter(({ source }) => source === "hooks")) {
    const kind = kindOf(row);
    const alike = hookedByKind.get(kind) ?? [];
    hookedByKind.set(kind, alike);
    alike.push(row);
  }
  const pairs: { hooked: ScopeRow; filed: ScopeRow; apart: number }[] = [];
  for (const filed of rows.filter(({ source }) => source === "files"))
    for (const hooked of hookedByKind.get(kindOf(filed)) ?? []) {
      const apart = distance(hooked, filed);
      if (apart !== undefined) pairs.push({ hooked, filed, apart });
    }
  const paired = new Set<ScopeRow>();
  return pairs
    .sort((a, b) => a.apart - b.apart)
    .filter(
      ({ hooked, filed }) => !paired.has(hooked) && !paired.has(filed) && paired.add(hooked).add(filed),
    );
}
