import type { WiredAgent } from "../../wiring/installation.ts";
import { codex as data } from "./agent.ts";
import { doctor } from "./wiring/doctor.ts";
import { modelRoute } from "./wiring/model-route.ts";
import { wiring } from "./wiring/wiring.ts";

export const codex: WiredAgent = { ...data, wiring, doctor, modelRoute };
