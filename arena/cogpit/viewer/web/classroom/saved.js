// The debrief as a page of its own.
import { showDebrief } from "cogpit/classroom/debrief";
import { data, h, masthead, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";

const debrief = data();
const main = h("main", { class: "single" });
put(document.body, masthead(picture.title ? `${picture.title}: the debrief` : "The debrief"), main);
showDebrief(main, debrief);
