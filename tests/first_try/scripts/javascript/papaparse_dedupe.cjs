// Tidy and deduplicate the contact list with Papa Parse.
const fs = require("fs");
const Papa = require("papaparse");

const { data, errors } = Papa.parse(fs.readFileSync("data/messy_contacts.csv", "utf8"), {
  header: true,
  skipEmptyLines: true,
  transformHeader: (name) => name.trim().toLowerCase().replace(/\W+/g, "_"),
  transform: (value) => value.trim(),
});
const unique = [...new Map(data.map((row) => [row.contact_id, row])).values()];
fs.writeFileSync("contacts.csv", Papa.unparse(unique, { newline: "\n" }));
console.log(`${data.length} rows, ${unique.length} unique, ${errors.length} errors`);
console.log(fs.readFileSync("contacts.csv", "utf8"));
