/** An id comes again within a few calls, if at all. */
const MAX_IDS = 1024;

/** The recent response ids in all of a session's files. Gateways in front of other providers may reuse one. */
export class ResponseIds {
  readonly #requests = new Map<string, string | undefined>();

  has(id: string): boolean {
    return this.#requests.has(id);
  }

  /** Notes the id, and says whether it has answered another request. `request` is whatever tells them apart. */
  isReused(id: string, request: string | undefined): boolean {
    if (this.has(id)) return request === undefined || this.#requests.get(id) !== request;
    if (this.#requests.size >= MAX_IDS) this.#requests.clear();
    this.#requests.set(id, request);
    return false;
  }
}
