/** What a model's name says about who serves it. */

const LOCAL_SERVER =
  /ollama|lm[-_ ]?studio|llama[-_.]?(cpp|server|swap|file)|vllm|sglang|mlx|kobold|(?<![a-z])local|^(oss|jan)$/i;
/** Ollama's tags, such as `:latest` and `:20b`, and the formats of weights that people run themselves. */
const LOCAL_NAME = /:(latest|[\dx.e]+b\b)|\b(gguf|mlx)\b|^(ollama|lm_?studio|hosted_vllm)\w*\//i;

export function isLocal(model: string, provider: string | undefined): boolean {
  return LOCAL_SERVER.test(provider ?? "") || LOCAL_NAME.test(model);
}

/** Drops what is no part of an id: a context size such as `[1m]`, and the path in an ARN or a Vertex resource name. */
export function idOf(model: string): string {
  return model
    .toLowerCase()
    .replace(/\[\w+\]$/, "")
    .replace(/^(arn:|projects\/|publishers\/).*\//, "");
}

export interface BedrockId {
  /** `global`, or a group of regions such as `us`. */
  readonly region: string | undefined;
  /** With its maker, such as `anthropic.claude-opus-5`. */
  readonly model: string;
}

const BEDROCK_ID = /^(?:([a-z-]+)\.)?((?:anthropic|openai|amazon|meta|mistral|deepseek|qwen|cohere)\..+)$/;

export function bedrockIdOf(id: string): BedrockId | undefined {
  const [, region, model] = BEDROCK_ID.exec(id) ?? [];
  return model ? { region, model } : undefined;
}

/** The maker's own name for a model: without a gateway's prefix, a date or a cloud's revision. */
export function plainNameOf(id: string): string {
  const name = id
    .replace(/^(anthropic|openai)[./]/, "")
    .replace(/-v\d+(:\d+)?$/, "")
    .replace(/[-@](\d{8}|\d{4}-\d\d-\d\d|latest|default)$/, "");
  return name.startsWith("claude-") ? name.replace(".", "-") : name;
}

/** Gateways sell a tier under a name of its own, such as `claude-opus-4.8-fast`. */
export function tieredNameOf(id: string): { model: string; tier: string } | undefined {
  const [, model, tier] = /^(.*(?:claude|gpt)-.+)[-:](fast|batch|flex)$/.exec(id) ?? [];
  return model && tier ? { model, tier } : undefined;
}

/**
 * Many of the library's rules match by prefix, and would give `claude-opus-4-10` the price of `claude-opus-4-1`.
 * So a rule counts only if it spells out the minor version, and any tier, that the id has.
 */
export function isRuleFor(id: string, rule: string): boolean {
  if (!rule.includes(tieredNameOf(id)?.tier ?? "")) return false;
  const [, major, minor] = /^\D*(\d+)[.-](\d\d?)(?![\da-z])/.exec(id) ?? [];
  return !minor || new RegExp(`${major}[-._p\\\\]+${minor}(?!\\d)`).test(rule);
}
