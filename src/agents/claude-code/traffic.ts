import type { ModelTraffic } from "../../core/agent/traffic.ts";

export const traffic: ModelTraffic = {};
