// Download the RSS feed with the http module and print its headlines.
const http = require("http");
const fs = require("fs");

const base = fs.readFileSync("site_url.txt", "utf8").trim();
http.get(`${base}/feed.xml`, (response) => {
  let xml = "";
  response.setEncoding("utf8");
  response.on("data", (chunk) => (xml += chunk));
  response.on("end", () => {
    console.log("Status %d, %s", response.statusCode, response.headers["content-type"]);
    for (const [, title, date] of xml.matchAll(/<item><title>(.*?)<\/title>.*?<pubDate>(.*?)<\/pubDate>/g)) {
      console.log(new Date(date).toISOString().slice(0, 10), title);
    }
  });
}).on("error", (error) => {
  console.error(error.message);
  process.exitCode = 1;
});
