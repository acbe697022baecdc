/** What a value looks like, for when its name alone does not say that it is a secret. */

/** A pointer to a secret, or a blank left for one. */
export const REFERENCE =
  /^(?:\$[{(]|\$[A-Z_]+$|\$[a-z_]+$|\{\{|\{\w{0,64}\}|<[\w -]{1,64}>|%\w{1,64}%|%s$|\*+$|\.\.\.|\[masked\]$|\[cut)/;

/** Only the start of a value is judged, which bounds the work on a long one. */
const JUDGED = 128;

/** Addresses, paths, dates, versions, quantities and sentences. */
const EVERYDAY =
  /^(?:[a-z][\w+]*:\/\/|arn:|refs\/|origin\/|#[\dA-Fa-f]{6}$|[A-Za-z]{2,}\d*(?:_[A-Za-z]+\d*){3}|[.~]{1,2}\/|\/[a-z.]+\/|[A-Z]:\\|sha\d+[:-]|\d{4}-\d\d-\d\d|[v^~]?\d+\.\d|\d+[a-zA-Z]{0,7}$|0x[\dA-Fa-f]{1,16}U?L*$)|\.[a-z]{1,5}$|\s|\[masked|\[cut/;

/** Where random text turns between capitals, small letters and digits, as the words of an identifier seldom do. */
const TURN =
  /[a-z](?=[A-Z](?![a-z]{2}))|[A-Za-z](?=\d)|\d(?=[A-Za-z])|(?<=\d)[a-z]|[A-Z]{2}(?=[a-z]{1,2}(?![a-z]))/g;

function isEveryday(value: string): boolean {
  return REFERENCE.test(value) || EVERYDAY.test(value);
}

/** Whether a person may have chosen it as a password: it has letters, and a digit or a sign among them. */
export function looksChosen(whole: string): boolean {
  const value = whole.slice(0, JUDGED);
  const isMixed = /[A-Za-z]/.test(value) && /\d|\w[!@#$%^&*]/.test(value);
  return value.length >= 6 && (isMixed ? !isEveryday(value) : looksGenerated(value));
}

export function looksGenerated(whole: string): boolean {
  const value = whole.slice(0, JUDGED);
  if (value.length < 8 || isEveryday(value)) return false;
  const turns = value.match(TURN)?.length ?? 0;
  return turns >= 3 && turns * 7 >= value.length;
}
