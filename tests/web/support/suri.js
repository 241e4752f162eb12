import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export function repositoryPath(path) {
  return fileURLToPath(new URL(`../../../${path}`, import.meta.url));
}

export const TINY_MODEL = [
  "-m",
  repositoryPath("tests/fixtures/models/llama"),
  "--chat-template",
  "chatml",
  "-t",
  "1",
];

/** Runs `suri serve` on a free port, and resolves once its model is loaded. */
export async function startSuri(flags) {
  const binary = process.env.SURI ?? repositoryPath("build/suri");
  const child = spawn(binary, ["serve", "--host", "127.0.0.1", "--port", "0", ...flags], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  process.on("exit", () => child.kill());
  let log = "";
  const url = await new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("close", () => reject(new Error(`${binary} ended:\n${log}`)));
    child.stderr.on("data", (bytes) => {
      log += bytes;
      const found = /listening on (http:\S+?:\d+)\D/.exec(log);
      if (found) resolve(`${found[1]}/`);
    });
  });
  while (!(await fetch(`${url}health`)).ok) await sleep(50);
  const ended = once(child, "close");
  return {
    url,
    async stop() {
      child.kill();
      await ended;
    },
  };
}
