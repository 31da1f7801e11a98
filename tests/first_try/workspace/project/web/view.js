export function renderRow(item) {
  // FIXME: escape the name
  var label = item.name;
  return `<li>${label}</li>`;
}
