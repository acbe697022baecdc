import type { WiredAgent } from "../../wiring/installation.ts";
import { claudeCode as data } from "./agent.ts";
import { doctor } from "./wiring/doctor.ts";
import { modelRoute } from "./wiring/model-route.ts";
import { wiring } from "./wiring/wiring.ts";

export const claudeCode: WiredAgent = { ...data, wiring, doctor, modelRoute };
