export const orderTotal = (order) => order.items.reduce((sum, item) => sum + item.qty * item.price, 0);

export default function formatMoney(amount) {
  return new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" }).format(amount);
}
