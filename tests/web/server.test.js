// The page against suri itself, with nothing between them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, eventually, idle, openPage, send, shownMessages, storedItems } from "./support/page.js";
import { startSuri, TINY_MODEL } from "./support/suri.js";

async function openOnSuri(t, ...flags) {
  const suri = await startSuri([
    ...TINY_MODEL,
    "-c",
    "256",
    "--grammar",
    'root ::= "a **fine** day"',
    ...flags,
  ]);
  t.after(suri.stop);
  return { suri, ...(await openPage(t, { url: suri.url })) };
}

test("a conversation shows replies, speed, cache use and the server's limits", async (t) => {
  const { page, suri } = await openOnSuri(t);
  const props = await (await fetch(`${suri.url}props`)).json();
  await eventually(() => page.textContent("#model"), props.model_alias);
  assert.match(await (await fetch(`${suri.url}app.js`)).text(), /Christopher Jeffrey. \(MIT Licensed\)/);

  await send(page, "hi");
  await idle(page);
  assert.equal(await page.textContent(".answer strong"), "fine");
  await send(page, "more");
  await idle(page);
  assert.deepEqual(await shownMessages(page), ["hi", "a fine day", "more", "a fine day"]);
  const stats = await page.locator(".stats").last().textContent();
  assert.match(stats, /^[\d.,]+ tokens\/s · \d+ tokens · [1-9]\d* of \d+ prompt tokens cached$/);
  assert.match(await page.textContent("#context"), /^Context: [1-9]\d+ of 256 tokens$/);

  await button(page, "Settings").click();
  await page.getByLabel("Max tokens").fill("2");
  await page.keyboard.press("Enter");
  await button(page, "Regenerate").last().click();
  await eventually(() => page.locator(".note").last().textContent(), /cut at the token limit/);

  await send(page, "word ".repeat(500));
  assert.match(await page.textContent(".failure"), /does not fit the model's context/);
  await button(page, "Start a new chat").click();
  assert.deepEqual(await shownMessages(page), []);

  await suri.stop();
  await send(page, "anyone?");
  assert.match(await page.textContent(".failure"), /cannot be reached/);
  await eventually(() => page.textContent("#connection"), "No connection");
});

test("a key is asked for, checked, and remembered only on request", async (t) => {
  const { page } = await openOnSuri(t, "--api-key", "sesame");
  await button(page, "Cancel").click();
  assert.equal(await page.textContent("#connection"), "Key needed");
  await send(page, "hi");
  const enter = async (key) => {
    await page.fill("#key-text", key);
    await page.keyboard.press("Enter");
  };
  await enter("wrong");
  await page.getByText("The server refused this key.").waitFor();
  await enter("sesame");
  await eventually(() => shownMessages(page), ["hi", "a fine day"]);
  assert.doesNotMatch(JSON.stringify(await storedItems(page)), /sesame/);

  await page.reload();
  await eventually(() => page.textContent("#context"), /of 256/);
  await button(page, "API key").click();
  await page.check("#key-remember");
  await button(page, "Use key").click();
  assert.equal((await storedItems(page))["suri.key"], "sesame");
});
