// Run with GLB files: prints what Khronos's validator finds in each, as one JSON object.
const fs = require("fs");
const { validateBytes } = require("gltf-validator");

(async () => {
  const findings = {};
  for (const file of process.argv.slice(2)) {
    const { issues } = await validateBytes(new Uint8Array(fs.readFileSync(file)));
    findings[file] = issues.messages.filter((message) => message.severity <= 1);
  }
  console.log(JSON.stringify(findings));
})();
