// TODO: retry on failure
export async function getItems() {
  const response = await fetch("https://api.example.com/items");
  return response.json();
}
