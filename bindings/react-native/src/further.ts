// Parameters that llamarn does not have. It passes over them, so apps hold some that mean nothing.

declare const console: { warn(text: string): void };

// The engine's fields, among them those that it refuses as not supported.
export const COMPLETION_FIELDS = `
  temperature dynatemp_range dynatemp_exponent top_k top_p min_p top_n_sigma xtc_probability xtc_threshold
  typical_p tfs_z min_keep repeat_last_n repeat_penalty repetition_penalty presence_penalty frequency_penalty
  dry_multiplier dry_base dry_allowed_length dry_penalty_last_n dry_sequence_breakers mirostat mirostat_tau
  mirostat_eta logit_bias samplers max_completion_tokens stop_token_ids ignore_eos context_shift truncate_prompt
  regex json_schema response_format grammar_lazy grammar_triggers negative_prompt guidance_scale add_special
  parse_special parallel_tool_calls chat_template_kwargs add_generation_prompt now enable_thinking
  reasoning_effort reasoning_budget cache_prompt skip_special_tokens preserved_tokens lora control_vectors
  images image_data audio speculative`
  .trim()
  .split(/\s+/);
export const EMBEDDING_FIELDS = ["dimensions", "embd_normalize", "parse_special", "lora", "control_vectors"];

const warned = new Set<string>();

/** Leaves out the parameters that are not known, with one warning for each name. */
export function onlyKnown(params: Record<string, unknown>, known: string[]): Record<string, unknown> {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== null);
  for (const [name] of given) {
    if (known.includes(name) || warned.has(name)) continue;
    warned.add(name);
    console.warn(`suri: the parameter ${name} is not known, and has no effect`);
  }
  return Object.fromEntries(given.filter(([name]) => known.includes(name)));
}
