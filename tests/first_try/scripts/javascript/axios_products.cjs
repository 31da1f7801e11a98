// Look up a few products with axios and handle the missing one.
const axios = require("axios");
const fs = require("fs");

const api = axios.create({ baseURL: fs.readFileSync("site_url.txt", "utf8").trim() + "/api", timeout: 10000 });

(async () => {
  const { data } = await api.get("/products", { params: { category: "tools" } });
  console.log("Tools:", data.total);
  for (const id of [7, 70]) {
    try {
      console.log(JSON.stringify((await api.get(`/products/${id}`)).data));
    } catch (error) {
      if (!error.response) throw error;
      console.log(`Product ${id}: ${error.response.status} ${error.response.data.error}`);
    }
  }
})();
