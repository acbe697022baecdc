/** The part of pi's extension API that we use, as it is from 0.84 to 1.11. */
export type PiEvent = Readonly<Record<string, unknown>>;

/** The channel on which copies of the extension find each other. `doctor` knows a copy by it too. */
export const CLAIM = "turnscope:claim";

export interface PiContext {
  readonly cwd: string;
  readonly sessionManager: {
    getSessionId(): string;
    getSessionFile(): string | undefined;
  };
}

export interface Pi {
  /** pi awaits each handler, and acts on what some of them return. */
  on(event: string, handler: (event: PiEvent, context: PiContext) => unknown): void;
  /** Shared by the extensions of one session, and synchronous. */
  readonly events: {
    emit(channel: string, data: unknown): void;
    on(channel: string, handler: (data: unknown) => void): () => void;
  };
}
