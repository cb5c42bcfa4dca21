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
  /** Shown when the pointer rests on the bar. */
  tip?: string;
}

/** Places a value, in percent, along a track that reaches 0 and all the finite `ends`. */
export function placer(ends: readonly number[]): (value: number) => number {
  // In halves, so that the span cannot overflow.
  const halves = ends.filter(Number.isFinite).map((end) => end / 2);
  const low = Math.min(0, ...halves);
  const span = Math.max(0, ...halves) - low || 1;
  return (value) => 100 * ((value / 2 - low) / span);
}

/** Labelled bars, one below the other, from 0 to either side. */
export function Bars({ bars }: { bars: readonly Bar[] }) {
  const ends = bars.flatMap(({ value, spread = 0 }) => [value, value - spread, value + spread]);
  const place = placer(ends);
  const at = (value: number) => `${place(value)}%`;
  return (
    <dl class="bars">
      {bars.map(({ label, value, text, spread = 0, colour: fill = colour(0), tip }, i) => (
        <Fragment key={i}>
          <dt>{label}</dt>
          <dd aria-hidden="true" title={tip ?? `${label}: ${text}`}>
            {Number.isFinite(value) && (
              <svg>
                <rect
                  x={at(Math.min(value, 0))}
                  width={`${Math.abs(place(value) - place(0))}%`}
                  height="100%"
                  rx="3"
                  fill={fill}
                />
                {spread > 0 && Number.isFinite(Math.abs(value) + spread) && (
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
