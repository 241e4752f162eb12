// Turns a user's file into a picture that the server reads and that storage has room for.
import type { Picture } from "./storage/format";

const MOST_SIDE = 1536;
const MOST_BYTES = 300_000;
const MOST_FILE_BYTES = 100_000_000;
const JPEG_QUALITY = 0.85;
const SHRINK = 0.8;

/** The pictures of a message that is being written. */
export class Attachments {
  /** Files that are still being read. The message waits for them. */
  pending = 0;
  private queue = Promise.resolve();

  constructor(public pictures: Picture[] = []) {}

  /** Files arrive in the order in which they were added. Rejects with a sentence for the user. */
  add(file: File): Promise<void> {
    ++this.pending;
    const added = this.queue
      .then(async () => {
        const picture = await readPicture(file);
        this.pictures.push(picture);
      })
      .finally(() => --this.pending);
    this.queue = added.catch(() => undefined);
    return added;
  }

  canSendWith(text: string): boolean {
    return this.pending === 0 && (text.trim() !== "" || this.pictures.length > 0);
  }
}

/** By the file's content, since its name may lie. */
async function typeForServer(file: File): Promise<string | undefined> {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  if (first === 0x89 && second === 0x50) return "image/png";
  return first === 0xff && second === 0xd8 ? "image/jpeg" : undefined;
}

async function dataUrl(file: File, type: string): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return `data:${type};base64,${btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""))}`;
}

/** As a PNG if that is small enough, since it keeps the text of a screenshot sharp; else as a JPEG. */
function redrawn(bitmap: ImageBitmap): string {
  const fits = (url: string) => url.length <= (MOST_BYTES * 4) / 3;
  const canvas = document.createElement("canvas");
  for (let scale = Math.min(1, MOST_SIDE / Math.max(bitmap.width, bitmap.height)); ; scale *= SHRINK) {
    canvas.width = Math.max(1, Math.round(bitmap.width * scale));
    canvas.height = Math.max(1, Math.round(bitmap.height * scale));
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    if (!pen) throw new Error("no canvas");
    pen.fillStyle = "white";
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.imageSmoothingQuality = "high";
    pen.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    const png = canvas.toDataURL("image/png");
    const url = fits(png) ? png : canvas.toDataURL("image/jpeg", JPEG_QUALITY);
    if (fits(url)) return url;
  }
}

async function readPicture(file: File): Promise<Picture> {
  const name = file.name || "picture";
  if (file.size > MOST_FILE_BYTES) throw new Error(`${name} is larger than ${MOST_FILE_BYTES / 1e6} MB.`);
  let bitmap: ImageBitmap | undefined;
  try {
    bitmap = await createImageBitmap(file);
    const type = await typeForServer(file);
    const isSmall = file.size <= MOST_BYTES && Math.max(bitmap.width, bitmap.height) <= MOST_SIDE;
    return { name, url: type && isSmall ? await dataUrl(file, type) : redrawn(bitmap) };
  } catch {
    throw new Error(`${name} is not a picture that this browser can open. PNG and JPEG always work.`);
  } finally {
    bitmap?.close();
  }
}
