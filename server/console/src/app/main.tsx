import "../ui/index.css";
import "../controls/index.css";
import "./index.css";

import { render } from "preact";

import { App } from "./shell/app";

render(<App />, document.body);
