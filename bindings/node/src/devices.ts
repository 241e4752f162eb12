// The processor and the GPUs, in the shapes of this API.
import { totalmem } from "node:os";
import { system } from "./facts";
import { log } from "./log";
import { type DeviceFacts, native } from "./native";
import type { BackendDeviceInfo } from "./results";

export const CPU = "CPU";
const TYPES = { discrete: "gpu", integrated: "igpu", software: "cpu" };

function usable(listing: string): DeviceFacts[] {
  return (JSON.parse(listing) as { devices: DeviceFacts[] }).devices.filter(({ refusal }) => !refusal);
}

/** `listing` is what the addon's `listDevices` gives. */
export function describeDevices(listing: string): BackendDeviceInfo[] {
  const metadata = { processor: system().processor };
  return [
    { backend: CPU, type: "cpu", deviceName: CPU, maxMemorySize: totalmem(), metadata },
    ...usable(listing).map(({ name, description, kind, memory, free_memory }) => ({
      backend: "Vulkan",
      type: TYPES[kind],
      deviceName: name,
      maxMemorySize: memory,
      metadata: { description, freeMemorySize: free_memory },
    })),
  ];
}

export async function hasGpu(): Promise<boolean> {
  return usable(await native.listDevices()).some(({ kind }) => kind !== "software");
}

/** As in llama.node, names of other machines' devices are passed over. Undefined is the engine's choice. */
export async function chooseDevices(names: string[]): Promise<string | undefined> {
  const asked = [...new Set(names)].filter((name) => name !== CPU);
  const known = asked.length > 0 ? usable(await native.listDevices()).map(({ name }) => name) : [];
  for (const name of asked) {
    if (!known.includes(name)) log("warn", `devices: there is no usable device ${JSON.stringify(name)}`);
  }
  return asked.filter((name) => known.includes(name)).join() || (names.includes(CPU) ? "none" : undefined);
}
