// LoRAs and control vectors: their options, and their place in the engine.
import * as check from "./checks";
import type { Fields } from "./checks";
import { type AdapterFile, type AdapterUse, type EngineHandle, native } from "./native";

export interface LoraChoice {
  id: number;
  scale: number;
}

function adapterFile(isVector: boolean): check.Check<AdapterFile> {
  return (value, name) => {
    const { path, scaled, layer_start, layer_end } = check.object(value, name);
    const layer = (given: unknown, key: string) =>
      isVector ? check.countFrom(0)(given ?? 0, `${name}.${key}`) : 0;
    return {
      path: check.path(path, `${name}.path`),
      scale: check.number(scaled ?? 1, `${name}.scaled`),
      isVector,
      firstLayer: layer(layer_start, "layer_start"),
      lastLayer: layer(layer_end, "layer_end"),
    };
  };
}

export const loraFiles = check.listOf(adapterFile(false));
export const vectorFiles = check.listOf(adapterFile(true));

/** `lora` comes before those of `lora_list`. */
export function readLoras(fields: Fields): AdapterFile[] {
  const scaled = check.optional(fields, "lora_scaled", check.number);
  const path = fields.lora === "" ? undefined : check.optional(fields, "lora", check.path);
  return [
    ...loraFiles(path ? [{ path, scaled }] : [], "lora"),
    ...loraFiles(fields.lora_list ?? [], "lora_list"),
  ];
}

export const loraChoices = check.listOf((value, name): LoraChoice => {
  const { id, scale } = check.object(value, name);
  return { id: check.integerFrom(0)(id, `${name}.id`), scale: check.number(scale ?? 1, `${name}.scale`) };
});

/** An engine's default adapters. The engine keeps those alive, so only the vectors, which stay, are held here. */
export class Adapters {
  readonly #vectors: AdapterUse[] = [];
  #ids: number[] = [];

  constructor(private readonly engine: EngineHandle) {}

  async #load(files: AdapterFile[], uses: AdapterUse[]): Promise<void> {
    for (const file of files)
      uses.push({ handle: await native.loadAdapter(this.engine, file), scale: file.scale });
  }

  /** They apply from the next `replaceLoras` on. */
  addVectors(files: AdapterFile[]): Promise<void> {
    return this.#load(files, this.#vectors);
  }

  /** All or nothing. */
  async replaceLoras(files: AdapterFile[]): Promise<void> {
    const loras: AdapterUse[] = [];
    try {
      await this.#load(files, loras);
      await native.setAdapters(this.engine, [...loras, ...this.#vectors]);
      this.#ids = loras.map(({ handle }) => native.adapterId(handle));
    } finally {
      await releaseAll(loras);
    }
  }

  /** From places in the list of LoRAs to the engine's ids. */
  resolve(choices: LoraChoice[]): LoraChoice[] {
    return choices.map(({ id: place, scale }, index) => {
      const id = this.#ids[place];
      if (id === undefined)
        throw new RangeError(`lora[${index}].id: ${this.#ids.length} adapters are loaded`);
      return { id, scale };
    });
  }

  release(): Promise<void> {
    return releaseAll(this.#vectors);
  }
}

async function releaseAll(uses: AdapterUse[]): Promise<void> {
  for (const { handle } of uses) await native.release(handle);
}
