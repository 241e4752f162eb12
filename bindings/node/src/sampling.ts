// The sampling options and limits of a completion, in the engine's terms.
import * as check from "./checks";
import type { Fields } from "./checks";

function bias(value: unknown, name: string): [number, number | false] {
  const [token, amount] = check.listOf((item) => item)(value, name);
  const bans = amount === false || amount === -Infinity;
  return [check.integerFrom(0)(token, `${name}[0]`), bans ? false : check.number(amount, `${name}[1]`)];
}

function unlessNegative(value: unknown, name: string): number | undefined {
  const given = check.integer(value, name);
  return given < 0 ? undefined : given;
}

function seed(value: unknown, name: string): number | undefined {
  const signed = check.countFrom(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER)(value, name);
  const given = signed < 0 ? signed >>> 0 : signed;
  // llama.cpp asks for a random seed with -1, signed or not.
  return given === 0xffffffff ? undefined : given;
}

// The engine's name; ours, of which the first that sets something counts; the check; and a default that
// overrules the model's.
const OPTIONS: [string, string[], check.Check<unknown>, number?][] = [
  ["max_tokens", ["n_predict", "max_tokens", "max_length"], unlessNegative],
  ["n_keep", ["n_keep"], check.integer],
  ["ignore_eos", ["ignore_eos"], check.flag],
  ["n_probs", ["n_probs"], (value, name) => check.countFrom(0)(value, name) || undefined],
  ["seed", ["seed"], seed],
  ["temperature", ["temperature"], (value, name) => Math.max(check.number(value, name), 0), 0.8],
  ["top_k", ["top_k"], check.integer, 40],
  ["top_p", ["top_p"], check.number, 0.95],
  ["min_p", ["min_p"], check.number, 0.05],
  ["typical_p", ["typical_p", "typ_p"], check.number],
  ["top_n_sigma", ["top_n_sigma"], check.number],
  ["mirostat", ["mirostat"], check.integer, 0],
  ["mirostat_tau", ["mirostat_tau"], check.number, 5],
  ["mirostat_eta", ["mirostat_eta"], check.number, 0.1],
  ["xtc_threshold", ["xtc_threshold"], check.number],
  ["xtc_probability", ["xtc_probability"], check.number, 0],
  ["repeat_last_n", ["penalty_last_n"], check.integer, 64],
  ["repeat_penalty", ["penalty_repeat"], check.number, 1],
  ["frequency_penalty", ["penalty_freq"], check.number],
  ["presence_penalty", ["penalty_present"], check.number],
  ["dry_multiplier", ["dry_multiplier"], check.number],
  ["dry_base", ["dry_base"], check.number],
  ["dry_allowed_length", ["dry_allowed_length"], unlessNegative],
  ["dry_penalty_last_n", ["dry_penalty_last_n"], check.integer],
  ["dry_sequence_breakers", ["dry_sequence_breakers"], check.listOf(check.text)],
  ["logit_bias", ["logit_bias"], check.listOf(bias)],
  ["preserved_tokens", ["preserved_tokens"], check.listOf(check.text)],
];

export const SAMPLING_NAMES = OPTIONS.flatMap(([, names]) => names);

export function readSampling(fields: Fields): Fields {
  const sampling = Object.fromEntries(
    OPTIONS.map(([field, names, kind, usual]) => {
      const given = names.map((name) => check.optional(fields, name, kind));
      return [field, given.find((value) => value !== undefined) ?? usual];
    }),
  );
  // llama.cpp takes a base below 1 for no DRY.
  const isDryOff = typeof sampling.dry_base === "number" && sampling.dry_base < 1;
  return isDryOff ? { ...sampling, dry_base: undefined, dry_multiplier: 0 } : sampling;
}
