// A help desk that needs no model: a function, and with `node shop.js` a command.
const ORDERS = { "A-17": "shipped", "B-20": "packing" };

function answer(question) {
  const order = question.match(/[A-Z]-\d+/)?.[0];
  if (order) return { order, status: ORDERS[order] ?? "unknown" };
  if (/refund/i.test(question)) return "A refund takes 14 days.";
  return "Sorry, I can help only with orders and refunds.";
}

module.exports = { answer };

if (require.main === module) {
  const reply = answer(process.argv[2]);
  console.log(typeof reply === "string" ? reply : JSON.stringify(reply));
}
