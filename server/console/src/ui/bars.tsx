import { Fragment } from "preact";

import { colour } from "./chart";

export interface Bar {
  label: string;
  value: number;
  /** The value, as it is to be read. */
  text: string;
  /** Half the length of a whisker. */
  spread?: number;
  colour?: string;
}

/** Labelled bars, one below the other, from 0 to either side. */
export function Bars({ bars }: { bars: readonly Bar[] }) {
  const ends = bars
    .flatMap(({ value, spread = 0 }) => [value - spread, value + spread])
    .filter(Number.isFinite);
  const low = Math.min(0, ...ends);
  const span = Math.max(0, ...ends) - low || 1;
  const at = (value: number) => `${(100 * (value - low)) / span}%`;
  return (
    <dl class="bars">
      {bars.map(({ label, value, text, spread = 0, colour: fill = colour(0) }, i) => (
        <Fragment key={i}>
          <dt>{label}</dt>
          <dd aria-hidden="true">
            {Number.isFinite(value) && (
              <svg>
                <rect
                  x={at(Math.min(value, 0))}
                  width={at(low + Math.abs(value))}
                  height="100%"
                  rx="3"
                  fill={fill}
                />
                {spread > 0 && (
                  <line x1={at(value - spread)} x2={at(value + spread)} y1="50%" y2="50%" />
                )}
              </svg>
            )}
          </dd>
          <dd>{text}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
