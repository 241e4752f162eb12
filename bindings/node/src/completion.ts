import type { Control } from "./control";
import { native, type Piece, type PromptFacts, type StreamHandle } from "./native";
import { readPieces } from "./pieces";
import { Reply } from "./reply";
import type { Request } from "./request";
import type { LlamaCompletionToken } from "./results";
import type { Engine, Session } from "./session";

/** Whether a refusal for some limit was for that of the context. */
async function promptIsTooLong(engine: Engine, request: Request): Promise<boolean> {
  const facts = await native.describePrompt(engine.handle, JSON.stringify(request.fields));
  return (JSON.parse(facts) as PromptFacts).tokens.length >= engine.plan.max_length;
}

async function submit(session: Session, engine: Engine, request: Request): Promise<StreamHandle | undefined> {
  // A context that free memory has cut short cannot shift, or the reply would depend on that memory.
  const { settings, facts } = session;
  const isExact = settings.engine.context > 0 || engine.plan.max_length === facts.trained_context;
  const shifts = settings.shifts && isExact;
  // As in llama.node, a shift keeps no more than leaves it some room.
  const keep = request.fields.n_keep as number | undefined;
  const n_keep = keep && Math.min(keep, Math.max(engine.plan.max_length - 4, 0));
  const lora = request.loras && engine.adapters.resolve(request.loras);
  const fields = { ...request.fields, n_keep, lora, context_shift: shifts, truncate_prompt: shifts };
  try {
    return await native.generate(engine.handle, JSON.stringify(fields));
  } catch (error) {
    const isLimit = (error as { code?: string }).code === "SURI_ERROR_LIMIT";
    if (isLimit && (await promptIsTooLong(engine, request))) return undefined;
    throw error;
  }
}

export function complete(
  session: Session,
  request: Request,
  control: Control,
  onItem?: (item: LlamaCompletionToken, piece: Piece) => void,
): Promise<Reply> {
  const work = async (engine: Engine, submitted: () => void) => {
    session.loras.check();
    if (request.hasPictures) session.vision.check();
    const reply = new Reply(session.model, request);
    if (request.loadPath) await native.loadState(engine.handle, request.loadPath);
    const stream = control.stopped ? undefined : await submit(session, engine, request);
    if (!stream) {
      reply.add({ index: 0, finish: control.stopped ? "cancelled" : "context_full" });
      return reply;
    }
    // The encoder of pictures is needed until the prompt has been read.
    if (!request.hasPictures) submitted();
    const onPiece = (piece: Piece) => {
      submitted();
      const item = reply.add(piece);
      if (item && !control.failed) onItem?.(item, piece);
    };
    const atEnd = async () => {
      if (request.savePath && !control.stopped) {
        await native.saveState(engine.handle, request.savePath, stream, request.saveSize);
      }
    };
    const textOnly = !request.isSplit && !request.fields.n_probs;
    await readPieces(stream, control, { onPiece, textOnly, atEnd });
    return reply;
  };
  return control.run(request.signal, () => session.withEngine(control, work));
}
