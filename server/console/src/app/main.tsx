import "../ui/index.css";

import { render } from "preact";

import { Chart } from "../ui/chart";

render(<Chart label="" options={{}} />, document.body);
