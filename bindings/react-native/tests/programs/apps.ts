// apps real|typed ARGUMENT...
import { runMain } from "../host/host";
import real from "./llamarn-app.js";
import typed from "./llamarn-typed-app";

runMain((which, path, folder) => (which === "real" ? real(path) : typed(path, folder)));
