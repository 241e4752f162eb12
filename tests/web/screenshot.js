// Takes docs/chat-page.png with a real model. Arguments replace the flags of `suri serve`.
import { launchChromium } from "./support/chromium.js";
import { repositoryPath, startSuri } from "./support/suri.js";

const MODEL = ["-hf", "HuggingFaceTB/SmolLM2-135M-Instruct", "-n", "200", "--temp", "0.2", "--seed", "1"];
const QUESTIONS = [
  "What is the capital of Peru?",
  "Give me three names for an alpaca.",
  "Write a short Python function that reverses a string.",
];

const suri = await startSuri(process.argv.length > 2 ? process.argv.slice(2) : MODEL);
const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: 1100, height: 700 }, deviceScaleFactor: 1.5 });
  await page.goto(suri.url);
  for (const question of QUESTIONS) {
    await page.click("#new-chat");
    await page.fill("#prompt", question);
    await page.keyboard.press("Enter");
    await page.locator('.reply[aria-busy="false"]').waitFor({ timeout: 300_000 });
  }
  await page.mouse.move(0, 0);
  await page.screenshot({ path: repositoryPath("docs/chat-page.png") });
} finally {
  await browser.close();
  await suri.stop();
}
