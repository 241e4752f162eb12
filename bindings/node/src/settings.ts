// Load options, checked and in the engine's terms.
import { readLoras, vectorFiles } from "./adapters";
import * as check from "./checks";
import { readDraftSettings } from "./drafts";
import type { AdapterFile, EngineSettings } from "./native";

export interface Settings {
  path: string;
  template?: string;
  tokenizerOnly: boolean;
  engine: EngineSettings;
  devices: string[];
  loras: AdapterFile[];
  vectors: AdapterFile[];
  shifts: boolean;
  pooling?: string;
  norm?: number;
  signal?: AbortSignal;
}

const CACHE_TYPE = check.oneOf("f16", "f32", "q8_0", "q4_0", "q4_1", "iq4_nl", "q5_0", "q5_1");
const NUMA_DISTRIBUTE = 1;

function ropeValue(value: unknown, name: string): number {
  const given = check.number(value, name);
  if (given < 0) throw new RangeError(`${name}: expected 0 or more, got ${given}`);
  return given;
}

export function readSettings(options: unknown): Settings {
  const fields = check.object(options, "options");
  const get = <T>(name: string, kind: check.Check<T>) => check.optional(fields, name, kind);
  const batch = get("n_batch", check.countFrom(1)) ?? 2048;
  const microBatch = get("n_ubatch", check.countFrom(1)) ?? 512;
  const ropeScale = get("rope_freq_scale", ropeValue);
  const gpuLayers = get("n_gpu_layers", check.integer) ?? -1;
  const pooling = get("pooling_type", check.oneOf("none", "mean", "cls", "last", "rank"));
  return {
    path: check.path(fields.model, "model"),
    template: get("chat_template", check.cText) || undefined,
    tokenizerOnly: get("vocab_only", check.flag) ?? false,
    engine: {
      context: get("n_ctx", check.countFrom(0)) ?? 512,
      parallel: get("n_parallel", check.countFrom(1)) ?? 8,
      stepTokens: get("embedding", check.flag) ? batch : Math.min(batch, microBatch),
      threads: Math.max(get("n_threads", check.integer) ?? 0, 0),
      keyType: get("cache_type_k", CACHE_TYPE),
      valueType: get("cache_type_v", CACHE_TYPE),
      ropeBase: get("rope_freq_base", ropeValue) ?? 0,
      ropeFactor: ropeScale ? 1 / ropeScale : 0,
      noMmap: get("use_mmap", check.flag) === false,
      lock: get("use_mlock", check.flag) ?? false,
      interleave: get("numa", check.integer) === NUMA_DISTRIBUTE,
      imageFolder: get("media_folder", check.path),
      maxGpuLayers: Math.max(gpuLayers, 0),
      noGpuLayers: gpuLayers === 0,
      cpuExpertLayers: Math.max(get("n_cpu_moe", check.integer) ?? 0, 0),
      ...readDraftSettings(fields, CACHE_TYPE),
    },
    devices: get("devices", check.listOf(check.cText)) ?? [],
    loras: readLoras(fields),
    vectors: get("control_vectors", vectorFiles) ?? [],
    shifts: get("ctx_shift", check.flag) ?? true,
    pooling: pooling === "rank" ? undefined : pooling,
    norm: get("embd_normalize", check.integer),
    signal: get("signal", check.signal),
  };
}
