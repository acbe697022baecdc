import type { Json } from "../core/events.ts";

const PAGE_ITEMS = 256;

/** Loading it takes longer than a small replay's tree. */
const zlib = (): typeof import("node:zlib") => process.getBuiltinModule("node:zlib");

/** A list that only grows, compressed page by page. It is quick to read near the place that was read last. */
export class PackedList<Item extends Json> {
  readonly #pages: string[] = [];
  #filling: Item[] = [];
  #unpacked: { readonly page: number; readonly items: Item[] } | undefined;

  /** Gives the item's index. */
  add(item: Item): number {
    if (this.#filling.length === PAGE_ITEMS) {
      // As a buffer, it would keep all of zlib's larger one alive.
      const page = zlib().deflateRawSync(JSON.stringify(this.#filling), { level: 1 }).toString("latin1");
      this.#pages.push(page);
      this.#filling = [];
    }
    return this.#pages.length * PAGE_ITEMS + this.#filling.push(item) - 1;
  }

  at(index: number): Item {
    return this.#itemsOf(Math.floor(index / PAGE_ITEMS))[index % PAGE_ITEMS] as Item;
  }

  #itemsOf(page: number): Item[] {
    const packed = this.#pages[page];
    if (packed === undefined) return this.#filling;
    if (this.#unpacked?.page !== page) {
      const json = zlib().inflateRawSync(Buffer.from(packed, "latin1")).toString();
      this.#unpacked = { page, items: JSON.parse(json) };
    }
    return this.#unpacked.items;
  }
}
