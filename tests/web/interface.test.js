import assert from "node:assert/strict";
import { test } from "node:test";
import { button, eventually, idle, openPage, shownMessages } from "./support/page.js";

const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel);

test("the keyboard is enough, and Enter leaves an input method alone", async (t) => {
  const { page, puppet } = await openPage(t);
  await page.keyboard.type("one");
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("two");
  await page.dispatchEvent("#prompt", "keydown", { key: "Enter", isComposing: true });
  await page.dispatchEvent("#prompt", "keydown", { key: "Enter", keyCode: 229 });
  assert.deepEqual(await shownMessages(page), []);
  await page.keyboard.press("Enter");
  const reply = await puppet.nextReply();
  assert.equal(reply.body.messages[0].content, "one\ntwo");
  await page.keyboard.type("early\n");
  reply.say("ok");
  reply.finish();
  await idle(page);
  assert.equal(await page.inputValue("#prompt"), "early", "Enter waits while a reply runs");

  await page.fill("#prompt", "");
  await page.keyboard.press("ArrowUp");
  assert.equal(await focused(page), "Edited message");
  await page.keyboard.press("Escape");
  for (const name of ["Edit", "Copy reply", "Regenerate", "Message"]) {
    assert.equal(await focused(page), name);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Control+Shift+O");
  assert.deepEqual(await shownMessages(page), []);
  assert.equal(await focused(page), "Message");
});

test("the view follows a reply until the user scrolls up", async (t) => {
  const { page, ask } = await openPage(t);
  const scroller = page.locator("#scroller");
  const atEnd = () => scroller.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight < 2);
  const reply = await ask("Go");
  const grow = async (word) => {
    reply.say(`${"line\n\n".repeat(40)}${word}\n\n`);
    await page.getByText(word).waitFor();
  };
  await grow("first");
  await eventually(atEnd, true);
  await scroller.hover();
  await page.mouse.wheel(0, -300);
  await page.locator("#to-end").waitFor();
  await grow("second");
  await page.waitForTimeout(100);
  assert.equal(await atEnd(), false);
  await page.click("#to-end");
  await grow("third");
  await eventually(atEnd, true);
});

test("the theme follows the system unless one is chosen", async (t) => {
  const { page } = await openPage(t, { colorScheme: "dark" });
  const isDark = () =>
    page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
  assert.equal(await isDark(), true);
  await page.emulateMedia({ colorScheme: "light" });
  await eventually(isDark, false);
  await button(page, "Settings").click();
  await page.selectOption("#theme", "dark");
  await button(page, "Save").click();
  await page.reload();
  assert.equal(await isDark(), true);
});

test("on a phone nothing overflows, and the conversations are in a drawer", async (t) => {
  const phone = { viewport: { width: 360, height: 640 }, isMobile: true, hasTouch: true };
  const { page, puppet } = await openPage(t, phone);
  await page.fill("#prompt", "Wide");
  await page.keyboard.press("Enter");
  assert.equal(await page.inputValue("#prompt"), "Wide\n");
  await button(page, "Send").tap();
  const reply = await puppet.nextReply();
  const wide = "w".repeat(200);
  reply.say(`${wide}\n\n\`\`\`\n${wide}\n\`\`\`\n\n| ${wide} |\n|-|\n| a |`);
  reply.finish();
  await idle(page);
  const overflows = (selector) => page.locator(selector).evaluate((box) => box.scrollWidth > box.clientWidth);
  assert.deepEqual(await Promise.all(["html", "#scroller", "pre"].map(overflows)), [false, false, true]);

  assert.ok(await page.isHidden("#sidebar"));
  await button(page, "Conversations").tap();
  await button(page, "New chat").tap();
  assert.ok(await page.isHidden("#sidebar"));
  await button(page, "Conversations").tap();
  await page.getByRole("link", { name: "Wide" }).tap();
  await eventually(() => page.locator(".bubble").allTextContents(), ["Wide"]);
  await button(page, "Settings").tap();
  assert.equal(await overflows("#settings"), false);
});
