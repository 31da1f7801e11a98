import { getItems } from "./api.js";
import { renderRow } from "./view.js";

export async function start(root) {
  var items = await getItems();
  console.log("loaded", items.length);
  root.innerHTML = items.map(renderRow).join("");
}
