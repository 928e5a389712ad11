// A student's answer to the debrief's question: a figure for each turn, drawn with a finger or typed.
import { axes, canvas, drawSeries } from "cogpit/chart";
import { field } from "cogpit/controls";
import { h, panel, put, range, s } from "cogpit/dom";
import { post } from "cogpit/requests";

const MOST = 1000;

// The figures that are typed, or what is wrong with them.
function readFigures(text, { turns, turn_name }) {
  const words = text
    .normalize("NFKC")
    .split(/[\s,;]+/)
    .filter(Boolean);
  const wrong = words.find((word) => !/^\d+$/.test(word) || Number(word) > MOST);
  if (wrong) return { problem: `"${wrong}" is not a whole number from 0 to ${MOST}.` };
  if (words.length > turns)
    return { problem: `You typed ${words.length} numbers, but there are only ${turns} ${turn_name}s.` };
  if (!words.length) return { problem: "Draw or type your guess first." };
  return { values: range(turns).map((turn) => Number(words[Math.min(turn, words.length - 1)])) };
}

// `scale` is how high the chart reaches at first. It must come from nothing but what the student has seen.
export function guessForm(question, scale) {
  const { text, turns, turn_name, guess } = question;
  const typed = h("input", { name: "guess", value: guess?.join(" "), autocomplete: "off" });
  const status = h("p", { class: "status", role: "status" }, guess && "Your guess is in.");
  const line = s("g");
  let [values, frame, stroke] = [guess ?? [], null, null];

  const drawLine = () => put(line, drawSeries(frame, [{ values, colour: "var(--accent)" }]));

  function draw(holder) {
    frame = axes(holder, { name: "Your guess", last: Math.max(1, turns - 1), values: [0, scale, ...values] });
    frame.element.append(drawLine());
    put(holder, frame.element);
  }
  const pad = canvas(draw);
  pad.classList.add("drawable");

  // A quick finger skips turns, which are filled in. The last figure that was drawn holds to the end.
  function extend(event) {
    const [across, up] = frame.under(event);
    const turn = Math.min(turns - 1, Math.max(0, Math.round(across)));
    const value = Math.min(MOST, frame.high, Math.max(0, Math.round(up)));
    const [from, was] = stroke ?? [turn, value];
    while (values.length <= turn) values.push(values.at(-1) ?? value);
    for (let each = Math.min(from, turn); each <= Math.max(from, turn); each += 1)
      values[each] =
        from === turn ? value : Math.round(was + ((value - was) * (each - from)) / (turn - from));
    stroke = [turn, value];
    typed.value = values.join(" ");
    put(status);
    drawLine();
  }
  pad.addEventListener("pointerdown", (event) => {
    pad.setPointerCapture(event.pointerId);
    stroke = null;
    extend(event);
  });
  pad.addEventListener("pointermove", (event) => pad.hasPointerCapture(event.pointerId) && extend(event));

  const oninput = () => {
    values = readFigures(typed.value, question).values ?? [];
    put(status);
    draw(pad);
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const read = readFigures(typed.value, question);
    const { problem } = read.values ? await post("guess", { values: read.values }) : read;
    values = read.values ?? values;
    draw(pad);
    put(status, problem ?? "Your guess is in. You can change it until the answer is shown.");
  };
  const caption = `Or type a number for each ${turn_name}, as in 3 3 9 5. Your last number is used for any remaining ${turn_name}s`;
  return panel(
    null,
    h("h3", {}, text),
    h("small", {}, `Draw your guess with a finger, starting from ${turn_name} 0 on the left.`),
    h(
      "form",
      { onsubmit, oninput },
      pad,
      field(caption, typed),
      h("button", { class: "primary" }, "Send my guess"),
      status,
    ),
  );
}
