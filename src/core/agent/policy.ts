export type PolicyDialect = object;
