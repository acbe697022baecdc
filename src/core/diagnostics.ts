/** Something that was skipped, cut or dropped, and why. */
export interface Diagnostic {
  /** A stable, snake_case cause to count by, such as `bad_payload`. */
  readonly code: string;
  /** One plain sentence. It quotes no content. */
  readonly message: string;
  /** How many things it stands for. Default 1. */
  readonly count?: number;
}

/** Must not throw. */
export type Report = (diagnostic: Diagnostic) => void;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Diagnostics of one code beyond this many are only counted. */
export const MAX_EXAMPLES = 1000;

/** Holds diagnostics until they can be passed on, in bounded memory: an input may be nothing but faults. */
export class WaitingDiagnostics<Kind extends Diagnostic> {
  readonly #byCode = new Map<string, Kind[]>();

  readonly add = (diagnostic: Kind): void => {
    const twins = this.#byCode.get(diagnostic.code) ?? [];
    this.#byCode.set(diagnostic.code, twins);
    const rest = twins.length > MAX_EXAMPLES ? twins.pop() : undefined;
    twins.push(rest ? { ...rest, count: (rest.count ?? 1) + (diagnostic.count ?? 1) } : diagnostic);
  };

  take(): Kind[] {
    const all = [...this.#byCode.values()].flat();
    this.#byCode.clear();
    return all;
  }
}
