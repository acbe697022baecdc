export type Wiring = object;
export type Doctor = object;
export type ModelRouter = object;
