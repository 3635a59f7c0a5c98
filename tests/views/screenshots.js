// `node screenshots.js FILE.png` takes the README's picture.
// `node screenshots.js FOLDER [SCENE...]` takes each scene in both themes and at the narrow width.

import { join } from "node:path";
import { launch } from "./browser.js";
import { SCENES } from "./host/scenes.js";

const CARDS_IN_README = 3;
const [target, ...chosen] = process.argv.slice(2);

async function readmePicture(browser) {
  const { page, view } = await browser.open("Gateway overview");
  const frame = await page.locator("iframe").boundingBox();
  const lastCard = await view
    .locator(".card")
    .nth(CARDS_IN_README - 1)
    .boundingBox();
  await page.addStyleTag({ content: "iframe { border-radius: 0 }" });
  const height = lastCard.y + lastCard.height + 7 - frame.y;
  await page.screenshot({ path: target, clip: { ...frame, height } });
}

async function everyLook(browser, scene) {
  const shown = await browser.open(scene);
  for (const [theme, width] of [
    ["light", 760],
    ["dark", 760],
    ["light", 360],
  ]) {
    await shown.look(theme, width);
    const path = join(target, `${scene.replaceAll(" ", "-")}-${theme}-${width}.png`);
    await shown.page.locator("iframe").screenshot({ path });
  }
  for (const fault of shown.faults) console.error(`${scene}: ${fault}`);
  await shown.page.close();
}

const isForReadme = target.endsWith(".png");
const browser = await launch({ deviceScaleFactor: isForReadme ? 1.5 : 1 });
try {
  if (isForReadme) await readmePicture(browser);
  else
    for (const scene of chosen.length ? chosen : Object.keys(SCENES))
      await everyLook(browser, scene);
} finally {
  await browser.close();
}
