/** Codecs name each stored field apart from the field that holds it, so that a rename changes no stored format. */

export interface Codec<Value> {
  save(value: Value): unknown;
  load(stored: unknown): Value;
}

type Stored = Record<string, unknown>;

/** Every field's stored name, with a codec unless its value is stored as it is. A field that is left out fails to compile. */
export type Fields<Value> = {
  readonly [Field in keyof Required<Value>]: string | readonly [string, Codec<NonNullable<Value[Field]>>];
};

export function record<Value extends object>(fields: NoInfer<Fields<Value>>): Codec<Value> {
  const entries = Object.entries<string | readonly [string, Codec<unknown>]>(fields).map(([field, stored]) =>
    typeof stored === "string" ? { field, name: stored } : { field, name: stored[0], codec: stored[1] },
  );
  return {
    save(value) {
      const stored: Stored = {};
      for (const { field, name, codec } of entries) {
        const own = (value as Stored)[field];
        if (own !== undefined) stored[name] = codec ? codec.save(own) : own;
      }
      return stored;
    },
    load(stored) {
      const value: Stored = {};
      for (const { field, name, codec } of entries) {
        const own = (stored as Stored)[name];
        value[field] = codec && own !== undefined ? codec.load(own) : own;
      }
      return value as Value;
    },
  };
}

export function list<Item>(item: Codec<Item>): Codec<Item[]> {
  return { save: (items) => items.map(item.save), load: (stored) => (stored as unknown[]).map(item.load) };
}

export function dictionary<Item>(item: Codec<Item>): Codec<Record<string, Item>> {
  const each = <From, To>(items: Record<string, From>, change: (value: From) => To): Record<string, To> =>
    Object.fromEntries(Object.entries(items).map(([key, value]) => [key, change(value)]));
  return { save: (items) => each(items, item.save), load: (stored) => each(stored as Stored, item.load) };
}

/** A map, stored as a list of pairs. */
export function pairs<Item>(item: Codec<Item>): Codec<Map<string, Item>> {
  return {
    save: (map) => [...map].map(([key, value]) => [key, item.save(value)]),
    load: (stored) => new Map((stored as [string, unknown][]).map(([key, value]) => [key, item.load(value)])),
  };
}
