import * as check from "./checks";
import { Control } from "./control";
import { native } from "./native";
import { readPieces } from "./pieces";
import type { BenchResult } from "./results";
import { type Engine, released, type Session } from "./session";

// The replies to these prompts repeat themselves, so drafts would flatter the speed.
const NO_DRAFTS = { speculative: { n_max: 0 } };

async function secondsFor(engine: Engine, control: Control, prompts: number[][], tokens: number) {
  const start = performance.now();
  const outcomes = await Promise.allSettled(
    prompts.map(async (prompt) => {
      const request = JSON.stringify({
        prompt,
        max_tokens: tokens,
        ignore_eos: true,
        temperature: 0,
        ...NO_DRAFTS,
      });
      await readPieces(await native.generate(engine.handle, request), control, {
        onPiece: (piece) => {
          if (piece.finish === "cancelled") throw released();
        },
      });
    }),
  );
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  return (performance.now() - start) / 1000;
}

/** Times `pl` prompts of `pp` tokens, and then `tg` further tokens after each, `nr` times over. */
export function bench(
  session: Session,
  pp: number,
  tg: number,
  pl: number,
  nr: number,
): Promise<BenchResult> {
  const control = new Control();
  return session.withEngine(control, async (engine) => {
    const { plan } = engine;
    const { vocabulary } = session.facts;
    check.integerFrom(1)(pp, "pp");
    check.integerFrom(0)(tg, "tg");
    check.integerFrom(1, plan.parallel)(pl, "pl");
    check.integerFrom(1)(nr, "nr");
    const nKv = pl * (pp + tg);
    if (nKv > plan.context || pp + tg > plan.max_length) {
      throw new RangeError(
        `bench: ${pl} × ${pp + tg} tokens do not fit a context of ${plan.context}, ` +
          `with at most ${plan.max_length} in one sequence`,
      );
    }
    // Each starts with another token, so that they share nothing in the cache.
    const prompts = Array.from({ length: pl }, (_, sequence) =>
      Array.from({ length: pp }, (_, place) => (sequence + place * 7919) % vocabulary),
    );
    let tPp = 0;
    let tTg = 0;
    for (let round = 0; round < nr; ++round) {
      await native.clearCache(engine.handle);
      tPp += (await secondsFor(engine, control, prompts, 0)) / nr;
      if (tg > 0) tTg += (await secondsFor(engine, control, prompts, tg)) / nr;
    }
    return {
      nKvMax: plan.context,
      nBatch: plan.step_tokens,
      nUBatch: plan.step_tokens,
      flashAttn: 1,
      isPpShared: false,
      nGpuLayers: plan.gpu_layers,
      nThreads: plan.threads,
      nThreadsBatch: plan.threads,
      ...{ pp, tg, pl, nKv, tPp, tTg },
      speedPp: (pl * pp) / tPp,
      speedTg: tg > 0 ? (pl * tg) / tTg : 0,
      t: tPp + tTg,
      speed: nKv / (tPp + tTg),
    };
  });
}
