export type ModelTraffic = object;
