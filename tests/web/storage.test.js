import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { button, eventually, exported, idle, openPage, shownMessages, storedItems } from "./support/page.js";

// Written by version 1 of the format. Never change it: every later release must open it.
const fixture = JSON.parse(readFileSync(new URL("fixtures/storage-v1.json", import.meta.url)));
const VERSION_1 = Object.fromEntries(
  Object.entries(fixture).map(([key, item]) => [key, JSON.stringify(item)]),
);

const titles = (page) => page.locator("#conversations a").allTextContents();

test("data of version 1 opens whole", async (t) => {
  const { page, ask } = await openPage(t, { stored: VERSION_1 });
  await page.getByRole("link", { name: "Capitals" }).click();
  await eventually(() => shownMessages(page), ["Capital of Peru?", "Lima.", "And of 日本?", "東京 🗼"]);
  assert.equal(await page.getAttribute("html", "data-theme"), "dark");
  assert.equal(await page.textContent(".stats"), "41.3 tokens/s · 9 tokens · 19 of 20 prompt tokens cached");
  assert.deepEqual(await page.locator(".note").allTextContents(), ["", "This reply is unfinished."]);
  await page.click("summary");
  await page.getByText("It lies on the coast.").waitFor();
  assert.deepEqual(await storedItems(page), VERSION_1);

  await button(page, "Previous version").click();
  const { body } = await ask("Sure?");
  assert.deepEqual(
    body.messages.map((turn) => turn.content),
    ["Be brief.", "Capital of Peru?", "Cusco, or", "Sure?"],
  );
  assert.equal(body.temperature, 0.3);
});

test("newer and damaged data is reported, kept and exported", async (t) => {
  const loop = {
    version: 1,
    title: "",
    updated: 0,
    leaf: 0,
    messages: [{ parent: 0, role: "user", content: "" }],
  };
  const stored = {
    "suri.conversation.newer": '{"version":3,"turns":[]}',
    "suri.conversation.cut": '{"version":1,"title":"Cut sh',
    "suri.conversation.loop": JSON.stringify(loop),
    "suri.settings": '{"version":2}',
  };
  const { page, exchange } = await openPage(t, { stored });
  assert.match(
    await page.textContent("#notices"),
    /1 conversation .* newer suri.*2 conversations .* damaged/,
  );
  await button(page, "Settings").click();
  await page.fill("#system-prompt", "For now");
  await button(page, "Save").click();
  await page.getByText("Your changes last only until this tab closes").waitFor();
  assert.equal((await exchange("Q", "A")).messages[0].content, "For now");

  const items = await storedItems(page);
  assert.deepEqual({ ...items, ...stored }, items);
  assert.equal(JSON.parse(await exported(page)).conversations.cut, stored["suri.conversation.cut"]);
});

test("full storage is reported, and saving resumes when there is room", async (t) => {
  const { page, exchange } = await openPage(t);
  await exchange("Old", "long ".repeat(400));
  await button(page, "New chat").click();
  await page.evaluate(() => {
    for (let size = 1 << 22, key = 0; size >= 1;) {
      try {
        localStorage.setItem(`filler${key++}`, "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  });
  await exchange("New", "Precious");
  assert.match(await page.textContent("#notices"), /storage is full/);
  assert.match(String(await exported(page)), /Precious/);

  await page.getByRole("link", { name: "Old" }).hover();
  await button(page, "Delete").last().click();
  await button(page.locator("#delete"), "Delete").click();
  await eventually(() => page.textContent("#notices"), "");
  await page.reload();
  assert.deepEqual(await titles(page), ["New"]);
  assert.deepEqual(await shownMessages(page), ["New", "Precious"]);
});

test("two tabs follow each other, and both keep their work when they collide", async (t) => {
  const { page, context, ask, exchange } = await openPage(t);
  await exchange("Q1", "A1");
  const other = await context.newPage();
  await other.goto(page.url());
  await exchange("Q2", "A2", other);
  await eventually(() => shownMessages(page), ["Q1", "A1", "Q2", "A2"]);

  const slow = await ask("Mine");
  await other.getByText("Mine").waitFor();
  await exchange("Theirs", "For them", other);
  await eventually(async () => JSON.stringify(await storedItems(page)), /For them/);
  slow.say("For me");
  slow.finish();
  await idle(page);
  assert.match(await page.textContent("#notices"), /Both are kept/);
  await Promise.all([page.reload(), other.reload()]);
  assert.deepEqual((await titles(page)).sort(), ["Q1", "Q1 (copy)"]);
  assert.deepEqual((await shownMessages(page)).slice(4), ["Mine", "For me"]);
  assert.deepEqual((await shownMessages(other)).slice(4), ["Mine", "Theirs", "For them"]);
});

test("a reload in the middle of a reply keeps its text", async (t) => {
  const { page, ask } = await openPage(t);
  (await ask("Q")).say("So far");
  await page.getByText("So far").waitFor();
  await page.reload();
  assert.deepEqual(await shownMessages(page), ["Q", "So far"]);
});

test("conversations are renamed, searched, exported and imported", async (t) => {
  const { page, exchange } = await openPage(t, { stored: VERSION_1 });
  await exchange("Fruit", "Mango");
  await page.getByRole("link", { name: "Fruit" }).hover();
  await button(page, "Rename").first().click();
  await page.keyboard.type("Food\n");
  await page.fill("#search", "MANGO");
  assert.deepEqual(await titles(page), ["Food"]);

  const backup = await exported(page);
  const { page: elsewhere } = await openPage(t, { stored: VERSION_1 });
  const pick = (buffer) =>
    elsewhere.setInputFiles("#import-file", { name: "a.json", mimeType: "text/plain", buffer });
  await pick(Buffer.from("[1]"));
  await eventually(() => elsewhere.textContent("#notices"), /a.json is not an export/);
  await pick(backup);
  await eventually(() => elsewhere.textContent("#notices"), "Imported 1 new conversation.");
  assert.deepEqual(await titles(elsewhere), ["Food", "Capitals"]);
});
