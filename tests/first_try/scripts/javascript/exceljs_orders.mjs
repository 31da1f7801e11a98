// Export the orders to an Excel workbook and read it back.
import { readFileSync } from "node:fs";
import ExcelJS from "exceljs";

const workbook = new ExcelJS.Workbook();
const sheet = workbook.addWorksheet("Orders");
sheet.columns = [{ header: "Order", key: "id" }, { header: "Status", key: "status", width: 14 }, { header: "Total", key: "total" }];
for (const { id, status, items } of JSON.parse(readFileSync("data/orders.json", "utf8"))) {
  sheet.addRow({ id, status, total: items.reduce((sum, item) => sum + item.qty * item.price, 0) });
}
sheet.getRow(1).font = { bold: true };
await workbook.xlsx.writeFile("orders.xlsx");

const saved = await new ExcelJS.Workbook().xlsx.readFile("orders.xlsx");
saved.getWorksheet("Orders").eachRow((row) => console.log(row.values.slice(1).join("\t")));
