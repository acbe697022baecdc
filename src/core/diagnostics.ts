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
