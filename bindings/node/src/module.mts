// ES modules get the CommonJS module, so that a process has one instance of it.
import * as suri from "./index.js";

export * from "./index.js";
export default suri;
