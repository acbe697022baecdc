export type Transcripts = object;
