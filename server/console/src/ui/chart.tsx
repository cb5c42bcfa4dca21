import * as Plot from "@observablehq/plot";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** The nth colour of a series. It follows the light or dark scheme. */
export const colour = (index: number) => `var(--c${index % 10})`;

export interface LegendEntry {
  name: string;
  colour: string;
  shape?: "dot" | "ring" | "line" | "dashes";
}

interface Props {
  /** What it shows, for a screen reader. */
  label: string;
  options: Plot.PlotOptions | ((width: number) => Plot.PlotOptions);
  legend?: readonly LegendEntry[];
}

/** An Observable Plot that fills the width it is given. */
export function Chart({ label, options, legend = [] }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return undefined;
    setWidth(element.clientWidth);
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (width === 0) return;
    const chosen = typeof options === "function" ? options(width) : options;
    const plot = Plot.plot({ width, height: 260, ariaLabel: label, ...chosen });
    // The Content-Security-Policy would refuse it. Its rules are in chart.css.
    plot.querySelector("style")?.remove();
    frame.current?.replaceChildren(plot);
  }, [width, label, options]);
  return (
    <>
      <div class="chart" ref={frame} />
      {legend.length > 0 && (
        <ul class="legend">
          {legend.map(({ name, colour, shape = "line" }, i) => (
            <li key={i}>
              <i class={shape} style={{ color: colour }} />
              {name}
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
