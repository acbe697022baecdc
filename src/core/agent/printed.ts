export type PrintedOutput = object;
