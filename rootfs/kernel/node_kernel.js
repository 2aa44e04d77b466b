// Runs JavaScript cells for javascript.py. It is given to `node -e`, so `require` and `import` find
// the project's modules, and the block keeps its names from the cells.
//
// Cells run in V8's REPL mode, as in a browser's console. That gives top-level await, and lets a
// later cell declare a name again.
{
  // A cell may declare any of these names for itself.
  const { Array, Atomics, Buffer, Error, Function, JSON, Number, Object, Promise } = globalThis;
  const { RegExp, Set, String, Symbol, SyntaxError, Uint8Array, console, process } = globalThis;
  const { Reflect, setImmediate } = globalThis;
  const global = globalThis;
  const inspector = require("node:inspector");
  const fs = require("node:fs");
  const net = require("node:net");
  const readline = require("node:readline");
  const util = require("node:util");
  const { Worker } = require("node:worker_threads");

  /**
   * @typedef {{id: number, source: string, name: string, variables: Record<string, string>,
   *   is_rich: boolean}} Request
   * @typedef {{text: string, bundle: Record<string, unknown>, is_result: boolean,
   *   columns?: Record<string, unknown[]>}} Shown
   * @typedef {{request: Request, shown: Shown[], interrupt: () => void}} Cell
   */

  const [channelDescriptor, interruptDescriptor] = process.argv.splice(1).map(Number);
  // A child that a cell forks must not run this script again.
  process.execArgv = [];
  const IMPORT = "__sandboxImport";
  const RECEIVE = "__sandboxReceive";
  const session = new inspector.Session();
  session.connect();
  /** @type {Cell | undefined} */
  let running;
  // The ids of requests. The thread that watches for interrupts reads the second.
  let lastInterrupted = 0;
  const lastEnded = new Int32Array(new SharedArrayBuffer(4));

  /** @param {string} name @param {unknown} value */
  const define = (name, value) =>
    Object.defineProperty(global, name, { value, configurable: true, writable: true });

  /** @param {string} method @param {object} [parameters] @returns {Promise<any>} */
  const post = (method, parameters) =>
    new Promise((resolve, reject) =>
      session.post(method, parameters, (error, reply) => (error ? reject(error) : resolve(reply))),
    );

  /** @type {unknown} */
  let received;
  define(RECEIVE, (/** @type {unknown} */ value) => void (received = value));

  /**
   * The value that the inspector describes. It comes in a list, so that a promise stays one.
   * @param {import("node:inspector").Runtime.RemoteObject} remote
   */
  const valueOf = async ({ objectId, value, unserializableValue }) => {
    const { result } = await post("Runtime.evaluate", { expression: RECEIVE, objectGroup: "cell" });
    await post("Runtime.callFunctionOn", {
      objectId: result.objectId,
      functionDeclaration: "function (value) { this(value); }",
      arguments: [{ objectId, value, unserializableValue }],
    });
    return [received];
  };

  // Imports

  define(
    IMPORT,
    /**
     * Each binding is an export's name, the name to give it, and a function that reads that name.
     * @param {string} specifier @param {any} [options]
     * @param {[string, string, () => unknown][]} [bindings]
     */
    async (specifier, options, bindings = []) => {
      const module = await import(specifier, options);
      for (const [name, local, read] of bindings) {
        if (name !== "*" && !(name in module))
          throw new SyntaxError(`'${specifier}' does not export '${name}'`);
        // A getter, since an import follows its module's variable.
        const get = () => (name === "*" ? module : module[name]);
        const set = (/** @type {unknown} */ value) => void define(local, value);
        if (!Reflect.defineProperty(global, local, { get, set, configurable: true }))
          /** @type {any} */ (global)[local] = get();
        if (!Object.is(read(), get()))
          throw new SyntaxError(
            `'${local}' has been declared already; import it under another name`,
          );
      }
      return module;
    },
  );

  // Node.js 20 remembers that a package had no package.json, and would not find it once it is
  // installed. So `require` is kept from looking where there is nothing.
  const Module = /** @type {any} */ (require("node:module"));
  const findPath = Module._findPath;
  /** @param {string} request @param {string[] | null} folders @param {unknown[]} rest */
  Module._findPath = (request, folders, ...rest) => {
    const name = /^(@[^/]+\/)?[^./][^/]*/.exec(request)?.[0];
    const hasIt = (/** @type {string} */ folder) =>
      ["", ...Object.keys(Module._extensions)].some((end) =>
        fs.existsSync(`${folder}/${name}${end}`),
      );
    return findPath(request, name && folders ? folders.filter(hasIt) : folders, ...rest);
  };

  const COMMENT = /\/\*[^]*?\*\/|\/\/.*/g;
  const STATIC_IMPORT =
    /import\s*(?:((?:\/\*[^]*?\*\/|\/\/.*\n|[^'"/;])+?)\s*\bfrom\s*)?("[^"\n]*"|'[^'\n]*')(?:\s*(with|assert)\s*(\{[^}]*\}))?/y;

  /** A statement that does what this import does. @param {RegExpExecArray} match */
  const statementFor = ([, clause = "", specifier, keyword, attributes]) => {
    const plain = clause.replace(COMMENT, "").replace(/\*\s*as/, "* as");
    const first = /^\s*([^\s,{*]+)/.exec(plain);
    const entries = [
      first ? `default as ${first[1]}` : "",
      ...plain.slice(first?.[0].length).split(/[{},]/),
    ];
    const bindings = entries
      .filter((entry) => entry.trim())
      .map((entry) => {
        const [name, local = name] = entry.trim().split(/\s+as\s+/);
        return `["${name}", "${local}", () => ${local}]`;
      });
    const options = keyword ? `{${keyword}: ${attributes}}` : "undefined";
    return `;void (await ${IMPORT}(${specifier}, ${options}, [${bindings}]));`;
  };

  /** The offset of the first syntax error, or -1. @param {string} source */
  const findSyntaxError = async (source) => {
    const { exceptionDetails: error } = await post("Runtime.compileScript", {
      expression: `async function cell() {\n${source}\n}`,
      sourceURL: "",
      persistScript: false,
    });
    if (!error) return -1;
    const lines = source.split(/(?<=\n|\r(?!\n)|[\u2028\u2029])/);
    return lines.slice(0, error.lineNumber - 1).join("").length + error.columnNumber;
  };

  /**
   * Rewrites what only a module may hold. V8 says where that is, so text in a string or a comment
   * stays as it is. Every line keeps its number.
   * @param {string} source
   */
  const asScript = async (source) => {
    if (!/\b(import|export)\b/.test(source)) return source;
    /** @param {number} start @param {number} length @param {string} text */
    const replaced = (start, length, text) =>
      source.slice(0, start) + text + source.slice(start + length);
    await post("Runtime.enable");
    try {
      for (let at; (at = await findSyntaxError(source)) >= 0;) {
        STATIC_IMPORT.lastIndex = at;
        const match = STATIC_IMPORT.exec(source);
        if (match) {
          const breaks = match[0].replace(/[^\n]/g, "");
          source = replaced(at, match[0].length, statementFor(match).replace(/\n/g, " ") + breaks);
        } else if (/^export\s+(const|let|var|function|async|class)\b/.test(source.slice(at))) {
          source = replaced(at, "export".length, "      ");
        } else {
          return source;
        }
      }
      // Only the keyword makes a syntax error of `import.x`. A method may have this name too.
      for (const { index } of [...source.matchAll(/\bimport\s*\(/g)].reverse()) {
        const breaksWith = async (/** @type {string} */ text) =>
          (await findSyntaxError(replaced(index, "import".length, text))) >= 0;
        if ((await breaksWith("import.x")) && !(await breaksWith("x.x")))
          source = replaced(index, "import".length, IMPORT);
      }
      return source;
    } finally {
      await post("Runtime.disable");
    }
  };

  // Values

  /** @param {unknown} value */
  const asJson = (value) => {
    try {
      return JSON.parse(JSON.stringify(value));
    } catch {
      return undefined;
    }
  };

  /** @param {any} value @returns {value is Record<string, unknown>} */
  const isPlainObject = (value) => value?.constructor === Object;

  /** @param {any} value @returns {Record<string, unknown>} */
  const bundleOf = (value) => {
    const own = value?.[Symbol.for("Jupyter.display")];
    if (typeof own === "function") return asJson(own.call(value)) ?? {};
    if (!(value instanceof Uint8Array)) return {};
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.length);
    const type = { 8950: "image/png", ffd8: "image/jpeg" }[bytes.toString("hex", 0, 2)];
    return type ? { [type]: bytes.toString("base64") } : {};
  };

  /** @param {Cell} cell @param {any} value @param {boolean} isResult */
  const show = (cell, value, isResult) => {
    const text = util.inspect(value, { depth: 4, maxStringLength: 1 << 20 });
    /** @type {Shown} */
    const shown = { text, bundle: bundleOf(value), is_result: isResult };
    if (Array.isArray(value) && value.length > 0 && value.every(isPlainObject)) {
      const names = [...new Set(value.flatMap(Object.keys))];
      shown.columns = asJson(
        Object.fromEntries(names.map((name) => [name, value.map((row) => row[name])])),
      );
    }
    const isDisplayed = shown.columns || Object.keys(shown.bundle).length > 0;
    if (cell.request.is_rich && !isDisplayed && (Array.isArray(value) || isPlainObject(value)))
      shown.bundle["application/json"] = asJson(value);
    if (isResult || isDisplayed || cell.request.is_rich) cell.shown.push(shown);
    else console.log(text);
  };

  define("display", (/** @type {unknown[]} */ ...values) => {
    for (const value of values) running ? show(running, value, false) : console.log(value);
  });

  /** @param {any} error @param {Request} request @param {number} [line] */
  const describe = (error, request, line) => {
    const isError = util.types.isNativeError(error) || error instanceof Error;
    const lines = util.inspect(error).split("\n");
    const traceback = lines
      .filter((text) => !/^\s+at .*(\[eval\]|node:inspector)/.test(text))
      .join("\n");
    const place = new RegExp(`${request.name}:(\\d+)`).exec(traceback);
    const source = line === undefined || place ? "" : request.source.split("\n")[line - 1];
    return {
      type: isError ? String(error.name) : "Thrown",
      message: isError ? String(error.message) : util.inspect(error),
      code: String(error?.code ?? error?.cause?.code ?? ""),
      line: place ? Number(place[1]) : (line ?? null),
      traceback: source ? `${request.name}:${line}\n${source}\n${traceback}` : traceback,
    };
  };

  // Cells

  /** Gives the error, if the cell fails. @param {Cell} cell */
  const evaluate = async (cell) => {
    let source = await asScript(cell.request.source.replace(/^#!/, "//"));
    // As in a console, `{a: 1}` is an object and not a block.
    if (/^\s*\{[^]*\}\s*$/.test(source)) {
      try {
        new Function(`return async () => (${source}\n)`);
        source = `(${source}\n)`;
      } catch {
        // It is a block after all.
      }
    }
    const { result, exceptionDetails: failure } = await post("Runtime.evaluate", {
      expression: `${source}\n//# sourceURL=${cell.request.name}`,
      replMode: true,
      awaitPromise: true,
      objectGroup: "cell",
    });
    const [value] = await valueOf(failure?.exception ?? result);
    if (failure) {
      const line = value instanceof SyntaxError ? failure.lineNumber + 1 : undefined;
      return describe(value, cell.request, line);
    }
    const settled = util.types.isPromise(value) ? await value : value;
    if (settled !== undefined) show(cell, settled, true);
    return undefined;
  };

  /** @param {Record<string, string | undefined>} variables */
  const setVariables = (variables) => {
    const before = Object.keys(variables).map((name) => [name, process.env[name]]);
    for (const [name, value] of Object.entries(variables)) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
    return Object.fromEntries(before);
  };

  /** @param {Request} request */
  const serve = async (request) => {
    const interrupted = { type: "Interrupted", message: "", code: "", line: null, traceback: "" };
    /** @type {Cell} */
    const cell = { request, shown: [], interrupt: () => {} };
    const before = setVariables(request.variables);
    running = cell;
    const error = await new Promise((resolve) => {
      cell.interrupt = () => resolve(interrupted);
      if (request.id === lastInterrupted) return cell.interrupt();
      evaluate(cell).then(resolve, (thrown) =>
        resolve(/was terminated/.test(thrown?.message) ? interrupted : describe(thrown, request)),
      );
    });
    // A promise that the cell has left rejected is reported in this turn of the event loop.
    await new Promise(setImmediate);
    running = undefined;
    Atomics.store(lastEnded, 0, request.id);
    Atomics.notify(lastEnded, 0);
    setVariables(before);
    await post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
    return { shown: cell.shown, error };
  };

  // Interrupts

  // This runs in a thread of its own. If the cell does not end when asked, JavaScript is running.
  const watchInterrupts = () => {
    const { parentPort, workerData } = require("node:worker_threads");
    const main = new (require("node:inspector").Session)();
    main.connectToMainThread();
    const input = new (require("node:net").Socket)({ fd: workerData.descriptor });
    require("node:readline")
      .createInterface({ input })
      .on("line", (id) => {
        parentPort?.postMessage(Number(id));
        while (Atomics.wait(workerData.lastEnded, 0, Number(id) - 1, 300) === "timed-out")
          main.post("Runtime.terminateExecution");
      });
  };

  const workerData = { descriptor: interruptDescriptor, lastEnded };
  const watcher = new Worker(`(${watchInterrupts})()`, { eval: true, execArgv: [], workerData });
  watcher.on("message", (id) => {
    lastInterrupted = id;
    if (running && running.request.id === id) running.interrupt();
  });
  // The whole process group gets the signal, so that it ends the programs that a cell started.
  process.on("SIGINT", () => {});
  process.on("uncaughtException", (error) => console.error("Uncaught", error));

  // A cell's output must be in the pipes before its answer is sent.
  for (const stream of [process.stdout, process.stderr])
    /** @type {any} */ (stream)._handle?.setBlocking(true);

  const channel = new net.Socket({ fd: channelDescriptor });
  const { exit } = process;
  const { stringify } = JSON;
  readline
    .createInterface({ input: channel })
    .on("line", async (line) => channel.write(`${stringify(await serve(JSON.parse(line)))}\n`))
    .on("close", () => exit(0));
}
