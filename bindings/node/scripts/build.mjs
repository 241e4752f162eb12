// node scripts/build.mjs sources|addon|install
import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const HELPER = "cmake/PackageLibrary.cmake";
const here = fileURLToPath(new URL("..", import.meta.url));
const checkout = join(here, "../..");
const inCheckout = existsSync(join(checkout, HELPER)) && existsSync(join(here, "src"));

function cmake(...flags) {
  const { error, status } = spawnSync("cmake", flags, { stdio: ["ignore", process.stderr, process.stderr] });
  if (error) console.error(`@suri/node needs CMake 3.25 or later: ${error.message}`);
  if (status !== 0) process.exit(1);
}

function copySources() {
  cmake(`-DSOURCES=${join(here, "engine")}`, "-P", join(checkout, HELPER));
  copyFileSync(join(checkout, "LICENSE"), join(here, "LICENSE"));
}

function buildAddon() {
  const output = join(here, "build");
  const work = join(output, "addon");
  const headers = createRequire(import.meta.url)("node-api-headers").include_dir;
  cmake(`-DOUTPUT=${output}`, "-P", join(inCheckout ? checkout : join(here, "engine"), HELPER));
  rmSync(work, { recursive: true, force: true });
  cmake("-S", here, "-B", work, `-DPACKAGE_OUTPUT=${output}`, `-DNODE_API_HEADERS=${headers}`);
  cmake("--build", work);
  rmSync(work, { recursive: true });
}

const step = process.argv[2];
if (step === "sources") copySources();
// For a git URL, npm runs "install" twice: in its clone, and then in the package that it packed from that.
else if (step === "addon" || !inCheckout) buildAddon();
