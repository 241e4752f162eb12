import assert from "node:assert/strict";
import { test } from "node:test";
import { getBackendDevicesInfo, isLibVariantAvailable } from "@suri/node";
import { greedy, load } from "./support.mjs";

const all = await getBackendDevicesInfo();
const vulkan = all.find(({ deviceName }) => deviceName === "Vulkan0");

test("layers go to the device that is named", { skip: !vulkan && "there is no Vulkan0" }, async (t) => {
  assert.ok(vulkan.backend === "Vulkan" && vulkan.maxMemorySize > 0);
  const split = await load(t, { devices: ["CUDA0", "Vulkan0", "CPU"], n_gpu_layers: 2 });
  const plain = await load(t, { devices: ["Vulkan0"], n_gpu_layers: 0 });
  assert.deepEqual([split.getUsedDevices(), plain.getUsedDevices()], [["Vulkan0"], ["CPU"]]);
  const request = greedy("Once", 3);
  assert.equal((await split.completion(request)).text, (await plain.completion(request)).text);
  assert.equal((await split.bench(2, 0, 1, 1)).nGpuLayers, 2);
});

test("a software device is no GPU, and is not used unasked", async (t) => {
  const hasGpu = all.some(({ type }) => type !== "cpu");
  assert.equal(await isLibVariantAvailable("vulkan"), hasGpu);
  assert.equal((await load(t, { devices: ["CUDA0"] })).getUsedDevices()[0] !== "CPU", hasGpu);
  assert.deepEqual((await load(t, { devices: ["CPU"] })).getUsedDevices(), ["CPU"]);
  await assert.rejects(load(t, { devices: "Vulkan0" }), /devices: expected an array/);
});
