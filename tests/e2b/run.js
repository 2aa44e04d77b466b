// Usage: node run.js MODULE SCENARIO [JSON]. It prints what the scenario returns, as JSON.
const [module, scenario, argument] = process.argv.slice(2);
const result = await (await import(`./${module}.js`))[scenario](argument && JSON.parse(argument));
process.stdout.write(JSON.stringify(result ?? null), () => process.exit(0));
