import { render } from "preact";
import { App } from "./App";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/pages.css";
import "./styles/query.css";

render(<App />, document.body);
