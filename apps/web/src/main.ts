import { App } from "./app";
import { addIcons } from "./views/icons";
import { applyTheme } from "./views/theme";

// The script runs before the body is drawn, so that a dark page never flashes white.
applyTheme();

addEventListener("DOMContentLoaded", () => {
  addIcons();
  void new App().start();
});
