import "./no-eval.ts";
import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/parts.css";
import "./styles/tables.css";
import "./styles/run.css";
import "./styles/views.css";
import { render } from "preact";
import { handleLinks } from "./address.ts";
import { App } from "./app.tsx";
import { handleKeys } from "./keys.ts";
import { applyTheme } from "./theme.ts";

applyTheme();
handleLinks();
handleKeys();
render(<App />, document.body);
