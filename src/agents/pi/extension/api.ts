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

export interface Pi<Context = PiContext> {
  /** pi awaits each handler, and acts on what some of them return. */
  on(event: string, handler: (event: PiEvent, context: Context) => unknown): void;
  /** Shared by the extensions of one session, and synchronous. */
  readonly events: {
    emit(channel: string, data: unknown): void;
    on(channel: string, handler: (data: unknown) => void): () => void;
  };
}

export interface PiModel {
  readonly provider: string;
  readonly id: string;
  readonly api: string;
  readonly baseUrl?: string;
}

export interface ModelContext extends PiContext {
  readonly model?: PiModel;
  readonly modelRegistry: {
    getAll(): PiModel[];
    /** 0.84 has only chat models. */
    getModelsOfType?(type: string): PiModel[];
    getRegisteredProviderConfig(provider: string): { models?: Partial<PiModel>[] } | undefined;
    getRegisteredNativeProvider(provider: string): unknown;
  };
}

export interface ModelPi extends Pi<ModelContext> {
  registerProvider(provider: string, config: { baseUrl: string }): void;
}
