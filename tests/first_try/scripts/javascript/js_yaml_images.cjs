// List the container images in the deployment manifests and warn about risky ones.
const fs = require("fs");
const yaml = require("js-yaml");

const documents = yaml.loadAll(fs.readFileSync("config/deployments.yaml", "utf8"));
for (const { metadata, spec } of documents.filter((doc) => doc.kind === "Deployment")) {
  for (const container of spec.containers) {
    const warnings = [];
    if (container.image.endsWith(":latest")) warnings.push("unpinned");
    if (!container.limits?.memory) warnings.push("no memory limit");
    console.log(`${metadata.name} x${spec.replicas}: ${container.image} [${warnings.join(", ") || "ok"}]`);
  }
}
