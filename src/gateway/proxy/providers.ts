/** The providers' own endpoints. */
export const PROVIDERS = {
  anthropic: "https://api.anthropic.com",
  openai: "https://api.openai.com/v1",
} as const;
