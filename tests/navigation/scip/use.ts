import { make, Circle as Round } from "./shapes";
const label = "π😀", disc = make("round").area();
export const tile = make("flat").area() + new Round().area() + disc;
label.trim();
