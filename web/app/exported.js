// The entry point of an exported page.

import { BundleSource } from "../lib/bundle.js";
import { start } from "./shell.js";

const bundle = JSON.parse(document.getElementById("bundle")?.textContent ?? "");
start(new BundleSource(bundle));
