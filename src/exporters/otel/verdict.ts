export type { SendResult as Verdict } from "./send-result.ts";
