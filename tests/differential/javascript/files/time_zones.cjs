const day = () => new Intl.DateTimeFormat("en-GB", { dateStyle: "short", timeStyle: "short" });

process.env.TZ = "Asia/Tokyo";
const inTokyo = day();

for (const zone of ["America/New_York", "America/Bogota", "UTC"]) {
  process.env.TZ = zone;
  console.log(new Date(0).getHours(), String(new Date(0)), new Date(2024, 6, 1), new Date("March 5, 2024"));
  console.log(day().format(0), inTokyo.format(0), [1234.5, null, new Date(0)].toLocaleString("de"));
}

process.env.PORT = 80;
console.log([process.env.PORT, delete process.env.PORT, "PORT" in process.env]);
console.log([...new Intl.Segmenter("en", { granularity: "word" }).segment("a b")]);
