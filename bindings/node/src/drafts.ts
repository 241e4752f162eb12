// The options of speculative decoding, under each of the names that later releases of llama.node give them.
import * as check from "./checks";
import type { Fields } from "./checks";
import type { DraftSettings } from "./native";

export const DRAFT_NAMES = ["speculative", "spec_type"].concat(
  ["n_max", "n_min", "p_min", "p_split"].map((name) => `spec_draft_${name}`),
);

function speculative(value: unknown, name: string): Fields {
  if (typeof value === "boolean") return { enabled: value };
  return typeof value === "string" ? { type: value } : check.object(value, name);
}

function sources(value: unknown, name: string): string {
  const names = check.listOf(check.cText)(typeof value === "string" ? [value] : value, name);
  return names.map((source) => (source === "mtp" ? "draft-mtp" : source)).join();
}

function read(fields: Fields) {
  const nested = check.optional(fields, "speculative", speculative) ?? {};
  const draft = check.object(nested.draft ?? {}, "speculative.draft");
  const get = <T>(name: string, kind: check.Check<T>) =>
    check.optional(fields, `spec_draft_${name}`, kind) ??
    check.optional(draft, name, kind) ??
    check.optional(nested, name, kind);
  const named =
    check.optional(fields, "spec_type", sources) ??
    check.optional(nested, "types", sources) ??
    check.optional(nested, "type", sources);
  const most = get("n_max", check.countFrom(0));
  const isOff = check.optional(nested, "enabled", check.flag) === false || named === "none" || most === 0;
  const limits = {
    n_max: isOff ? 0 : most,
    n_min: get("n_min", check.countFrom(0)),
    p_min: get("p_min", check.number),
  };
  return { get, draft, speculation: isOff ? "none" : named || undefined, limits };
}

export function readDraftSettings(fields: Fields, cacheType: check.Check<string>): DraftSettings {
  const { get, draft, speculation, limits } = read(fields);
  const model = [
    fields.model_draft,
    fields.draft_model,
    draft.model,
    draft.path,
    draft.model_draft,
    draft.draft_model,
  ].find(Boolean);
  return {
    speculation,
    draftModel: model === undefined ? undefined : check.path(model, "model_draft"),
    draftKeyType: get("cache_type_k", cacheType),
    draftValueType: get("cache_type_v", cacheType),
    draftMax: limits.n_max ?? 0,
    draftMin: limits.n_min ?? 0,
    draftProbability: limits.p_min ?? 0,
    draftOnCpu: get("n_gpu_layers", check.integer) === 0,
  };
}

/** A completion can limit the drafts or turn them off. Their sources are those of the load. */
export function readDraftLimits(fields: Fields): Fields {
  return read(fields).limits;
}
