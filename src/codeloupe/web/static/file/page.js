// The file view. Each module sets itself up.

import "./checks.js"; // It folds lines, which must come before the scrolling.
import "./anchors.js";
import "./outline.js";
import "./menu.js";
import "./hover.js";
import "./matches.js";
import "./blame.js";
import { bindKey } from "../keys.js";

bindKey("u", "The folder of this file", () => document.querySelector(".crumbs a:nth-last-of-type(2)").click());

// The bar wraps in a narrow window, and what sticks below it must know its height.
new ResizeObserver(([{ target }]) => {
  const root = document.documentElement;
  const height = `${target.offsetHeight}px`;
  if (getComputedStyle(root).getPropertyValue("--head-height") !== height) root.style.setProperty("--head-height", height);
}).observe(document.querySelector(".file-head"));
