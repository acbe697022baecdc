/** Edits to a settings file, as data. Each format applies them to its own text. */
export type KeyPath = readonly (string | number)[];

export type Edit =
  /** The path ends in a new key, or in the index just past an array's end. */
  | { readonly op: "add"; readonly path: KeyPath; readonly value: object | string }
  | { readonly op: "remove"; readonly path: KeyPath }
  | { readonly op: "rename"; readonly path: KeyPath; readonly to: string };

export function valueAt(data: unknown, path: KeyPath): unknown {
  let value = data;
  for (const key of path) {
    const has = typeof value === "object" && value !== null && Object.hasOwn(value, key);
    value = has ? (value as Record<string | number, unknown>)[key] : undefined;
  }
  return value;
}

export function listAt(data: unknown, path: KeyPath): unknown[] {
  const value = valueAt(data, path);
  return Array.isArray(value) ? value : [];
}

/** Changes `data` in place. */
export function editData(data: object, edit: Edit): void {
  let parent = data as Record<string | number, unknown>;
  for (const [depth, key] of edit.path.slice(0, -1).entries()) {
    parent[key] ??= typeof edit.path[depth + 1] === "number" ? [] : {};
    parent = parent[key] as typeof parent;
  }
  const key = edit.path.at(-1) as string | number;
  if (edit.op === "add") {
    parent[key] = edit.value;
    return;
  }
  if (edit.op === "rename") parent[edit.to] = parent[key];
  if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent[key];
}
