// A Bullwhip bot that orders up to a fixed level. Each ask is a line of JSON, and so is each answer.
const asks = require("node:readline").createInterface({ input: process.stdin });

asks.on("line", (line) => {
  const { id, view } = JSON.parse(line);
  const now = view.history.at(-1);
  const onOrder = view.history.reduce((sum, week) => sum + (week.order ?? 0) - week.arrived, 12);
  const order = 28 - (now.inventory - now.backlog + onOrder);
  console.log(JSON.stringify({ id, action: { order: Math.min(500, Math.max(0, order)) } }));
});
