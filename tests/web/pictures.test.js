import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { button, eventually, exported, idle, openPage, storedItems } from "./support/page.js";

// Written by version 2 of the format. Never change it: every later release must open it.
const [[KEY, VERSION_2]] = Object.entries(
  JSON.parse(readFileSync(new URL("fixtures/storage-v2.json", import.meta.url))),
);
const props = { modalities: { vision: true } };

const part = (url) => ({ type: "image_url", image_url: { url } });
const names = (within) => within.locator(".pictures img").evaluateAll((all) => all.map((image) => image.alt));
const attached = (page) => names(page.locator("#composer"));
const sent = (page) => names(page.locator("#messages"));

/** A data URL of seeded noise, which compresses as badly as a picture can. */
function noise(page, type, width, height) {
  const draw = (size) => {
    const canvas = Object.assign(document.createElement("canvas"), size);
    const pen = canvas.getContext("2d");
    const image = pen.createImageData(size.width, size.height);
    for (let i = 0, state = 1; i < image.data.length; ++i) {
      state = Math.imul(state, 1103515245) + 12345;
      image.data[i] = i % 4 === 3 ? 255 : state >>> 24;
    }
    pen.putImageData(image, 0, 0);
    return canvas.toDataURL(size.kind);
  };
  return page.evaluate(draw, { kind: type, width, height });
}

const bytesOf = (url) => Buffer.from(url.split(",")[1], "base64");

async function pick(page, within, files) {
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    button(within, "Attach pictures").click(),
  ]);
  await chooser.setFiles(
    Object.entries(files).map(([name, buffer]) => ({ name, mimeType: "image/png", buffer })),
  );
}

/** Pastes or drops a file. Resolves to whether the page took the event. */
function deliver(page, selector, kind, name, url, texts = {}) {
  const dispatch = (target, { kind, name, bytes, texts }) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    for (const [type, text] of Object.entries(texts)) data.setData(type, text);
    const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
    return !target.dispatchEvent(
      kind === "paste" ? new ClipboardEvent(kind, init) : new DragEvent(kind, init),
    );
  };
  return page.locator(selector).evaluate(dispatch, { kind, name, bytes: [...bytesOf(url)], texts });
}

test("pictures are picked, pasted, dropped and removed, and go before the text", async (t) => {
  const { page, exchange } = await openPage(t, { props });
  const urls = await Promise.all([4, 5, 6].map((side) => noise(page, "image/png", side, side)));
  const jpeg = await noise(page, "image/jpeg", 8, 8);
  await pick(page, page, { "<b>.png": bytesOf(urls[0]), "lying.png": bytesOf(jpeg) });
  assert.ok(await deliver(page, "#prompt", "paste", "pasted.png", urls[1]));
  assert.ok(
    !(await deliver(page, "#prompt", "paste", "cells.png", urls[1], { "text/plain": "1", "text/html": "1" })),
  );
  assert.ok(await deliver(page, "#welcome", "drop", "dropped.png", urls[2]));
  await eventually(() => attached(page), ["<b>.png", "lying.png", "pasted.png", "dropped.png"]);
  await button(page, "Remove pasted.png").press("Enter");
  assert.equal(await page.evaluate(() => document.activeElement.id), "prompt");
  assert.equal(await page.textContent("#announcer"), "Removed pasted.png");

  const content = [part(urls[0]), part(jpeg), part(urls[2]), { type: "text", text: "Which?" }];
  assert.deepEqual((await exchange("Which?", "That")).messages, [{ role: "user", content }]);
  assert.deepEqual(await attached(page), []);
  await page.reload();
  assert.deepEqual(await sent(page), ["<b>.png", "lying.png", "dropped.png"]);
  assert.deepEqual(
    (await exchange("Sure?", "Yes")).messages.map((turn) => turn.content),
    [content, "That", "Sure?"],
  );
});

test("each version of a turn has its own pictures, which are stored once and exported", async (t) => {
  const { page, puppet } = await openPage(t, { props, stored: { [KEY]: JSON.stringify(VERSION_2) } });
  await page.getByRole("link", { name: "Dot" }).click();
  await button(page, "Edit").click();
  const editor = page.locator(".editor");
  const added = await noise(page, "image/png", 3, 3);
  await deliver(page, ".editor", "drop", "new.png", added);
  await eventually(() => names(editor), ["dot.png", "new.png"]);
  assert.deepEqual(await attached(page), []);
  await editor.locator("textarea").fill("");
  await button(editor, "Send").click();
  const reply = await puppet.nextReply();
  assert.deepEqual(reply.body.messages[0].content, [part(VERSION_2.pictures[0].url), part(added)]);
  reply.finish();
  await idle(page);
  assert.equal(JSON.parse((await storedItems(page))[KEY]).pictures.length, 2);

  const { page: elsewhere } = await openPage(t);
  await elsewhere.setInputFiles("#import-file", {
    name: "a.json",
    mimeType: "text/plain",
    buffer: await exported(page),
  });
  await elsewhere.getByRole("link", { name: "Dot" }).click();
  await eventually(() => sent(elsewhere), ["dot.png", "new.png"]);
  await button(elsewhere, "Previous version").click();
  assert.deepEqual(await sent(elsewhere), ["dot.png"]);
});

test("large pictures and other formats are redrawn, and other files refused", async (t) => {
  const { page, puppet } = await openPage(t, { props });
  await pick(page, page, {
    "wide.png": bytesOf(await noise(page, "image/png", 2400, 600)),
    "notes.png": Buffer.from("only text"),
    "small.webp": bytesOf(await noise(page, "image/webp", 9, 9)),
  });
  await eventually(() => page.textContent("#notices"), /^notes.png is not a picture/);
  await button(page, "Send").click();
  const [wide, small] = (await puppet.nextReply()).body.messages[0].content.map((each) => each.image_url.url);
  assert.match(wide, /^data:image\/jpeg;base64,/);
  assert.ok(bytesOf(wide).length <= 300_000);
  assert.match(small, /^data:image\/png;base64,/);
  const size = await page
    .getByAltText("wide.png")
    .evaluate((image) => image.decode().then(() => [image.naturalWidth, image.naturalHeight]));
  assert.ok(size[0] > 700 && size[0] <= 1536 && Math.abs(size[0] - 4 * size[1]) <= 2, String(size));
  assert.equal(await page.title(), "wide.png · suri");
});

test("a picture that storage has no room for is still sent and exported", async (t) => {
  const { page, exchange } = await openPage(t, { props });
  // Playwright's stored state sometimes loses an item of this size.
  await page.evaluate(() => localStorage.setItem("filler", "x".repeat(5_200_000)));
  const url = await noise(page, "image/png", 200, 200);
  await pick(page, page, { "big.png": bytesOf(url) });
  await eventually(() => attached(page), ["big.png"]);
  assert.deepEqual((await exchange("Q", "A")).messages[0].content[0], part(url));
  assert.match(await page.textContent("#notices"), /storage is full.*pictures/);
  assert.ok(String(await exported(page)).includes(url));
});

test("a model without vision is offered no pictures, and a stored one must be data", async (t) => {
  const foreign = { ...VERSION_2, pictures: [{ name: "far", url: "/icon.svg" }] };
  const { page, exchange } = await openPage(t, { stored: { [KEY]: JSON.stringify(foreign) } });
  assert.match(await page.textContent("#notices"), /damaged/);
  await exchange("Q", "A");
  assert.equal(await button(page, "Attach pictures").count(), 0);
  assert.ok(await deliver(page, "#prompt", "drop", "dot.png", VERSION_2.pictures[0].url));
  assert.match(await page.textContent("#notices"), /does not read pictures/);
  assert.deepEqual(await attached(page), []);
});
