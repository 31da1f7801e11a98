import { loadPyodide } from "pyodide";

await loadPyodide();
