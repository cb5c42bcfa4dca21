#include "client/fitctl/page/style.h"

namespace fitd::fitctl {
namespace {

constexpr char kStyles[] = R"css(
:root {
  color-scheme: light;
  --page: #f5f6f8; --card: #fff; --ink: #19202b; --soft: #5b6575; --rule: #e3e6eb; --grid: #eceef2;
  --good: #157347; --doubt: #9a5b00; --bad: #bb2d3b; --accent: #2563d9; --heat: 37 99 217;
  --miss: 204 70 36;
}
.c0 { --c: var(--accent) } .c1 { --c: #e8801a } .c2 { --c: #12a182 } .c3 { --c: #d6488b }
.c4 { --c: #8b63d9 } .c5 { --c: #2fa9d6 } .c6 { --c: #b39a12 } .c7 { --c: #dc4a3d }
.c8 { --c: #6b9e2e } .c9 { --c: #9a7b66 }
@media screen and (prefers-color-scheme: dark) {
  :root {
    color-scheme: dark;
    --page: #0f1319; --card: #181e27; --ink: #e7ebf1; --soft: #9aa5b5; --rule: #2a323f;
    --grid: #232a35; --good: #55cf92; --doubt: #f0b35a; --bad: #ff8790; --accent: #6ba3ff;
    --heat: 58 120 235;
  }
}

* { box-sizing: border-box; margin: 0; padding: 0; min-width: 0 }
body {
  max-width: 1120px; margin: auto; padding: 40px 28px; background: var(--page); color: var(--ink);
  font: 14px/1.5 Inter, system-ui, "Segoe UI", Roboto, sans-serif; overflow-wrap: break-word;
  -webkit-print-color-adjust: exact; print-color-adjust: exact;
}
svg { display: block; overflow: visible }
header { margin-bottom: 22px; color: var(--soft); font-size: 15px }
.kind { color: var(--accent); font-size: 12px; font-weight: 600; letter-spacing: .08em;
        text-transform: uppercase }
h1 { color: var(--ink); font-size: 32px; line-height: 1.3; letter-spacing: -.02em }
h2 { margin-top: 36px; font-size: 19px; letter-spacing: -.01em; break-after: avoid }
h3 { font-size: 14px; font-weight: 600 }
footer { margin-top: 36px; color: var(--soft); font-size: 12px }

figure, .banner, .tile {
  padding: 18px 20px; border: 1px solid var(--rule); border-radius: 10px; background: var(--card);
}
.banner { --tone: var(--soft); margin-top: 14px; border-left: 4px solid var(--tone);
          break-inside: avoid }
.banner.good { --tone: var(--good) } .banner.doubt { --tone: var(--doubt) }
.banner.bad { --tone: var(--bad) } .banner.plain { --tone: var(--accent) }
.banner h2 { margin: 0 0 2px; color: var(--tone); font-size: 17px }
.banner h2::first-letter, .advice li::first-letter { text-transform: uppercase }
.banner > p { font-size: 15px }
.banner h3 { margin-top: 12px }
.banner ul { padding-left: 18px }
.banner li { margin-top: 3px }
.banner li::marker { color: var(--tone) }

.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 14px;
         margin-top: 14px; break-inside: avoid }
.tile { padding-block: 14px }
.tile h3, .tile p { color: var(--soft); font-size: 12px; font-weight: 500 }
.tile h3 { font-size: 13px }
.tile b { font-size: 28px; font-weight: 650; line-height: 1.3; letter-spacing: -.02em }
.tile p { display: flex; flex-wrap: wrap; justify-content: space-between; column-gap: 8px }
.tile p span + span { color: var(--ink); font-variant-numeric: tabular-nums }
.gauge { width: 100%; height: 14px; margin: 4px 0 8px; fill: var(--rule) }
.gauge .range { fill: var(--accent); opacity: .28 }
.gauge circle { fill: var(--accent) }
.gauge line { stroke: var(--soft); stroke-width: 2 }

.cards { display: grid; gap: 14px; margin-top: 14px }
.thirds { grid-template-columns: repeat(3, 1fr) }
.halves { grid-template-columns: repeat(2, 1fr) }
.halves > :last-child:nth-child(odd) { grid-column: 1 / -1 }
figure { display: grid; grid-row: span 2; grid-template-rows: subgrid; gap: 12px;
         break-inside: avoid }
figcaption p, .notes { color: var(--soft); font-size: 12.5px }
.notes { margin-top: 10px }

.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 13px }
th, td { padding: 6px 10px; text-align: left; vertical-align: baseline; white-space: pre }
th { color: var(--soft); font-size: 12px; font-weight: 500 }
tbody tr { border-top: 1px solid var(--rule); break-inside: avoid }
tr > :first-child { padding-left: 0 } tr > :last-child { padding-right: 0 }
.number { text-align: right; font-variant-numeric: tabular-nums }
.number + .words { padding-left: 24px }
.long { min-width: 12em; white-space: pre-wrap; overflow-wrap: anywhere }
.whole table:not(.matrix, :has(.long)) { width: auto; min-width: 48% }
.whole table:not(.matrix, :has(.long)) tr > * + * { padding-left: 28px }
.stressed { color: var(--accent); font-weight: 600 }
pre { overflow-x: auto; font: 12.5px/1.6 ui-monospace, Menlo, Consolas, monospace }

.matrix { width: auto; margin: auto; border-collapse: separate; border-spacing: 3px }
.matrix th { padding: 2px 6px; text-align: center; vertical-align: bottom }
.matrix tbody th { text-align: right; vertical-align: middle }
.matrix tr > td { width: 76px; padding: 12px 6px; border-radius: 5px; text-align: center;
  vertical-align: middle; font-weight: 600; font-variant-numeric: tabular-nums;
  background: rgb(var(--heat) / var(--share)) }
.matrix.dense { border-spacing: 2px; font-size: 11px }
.matrix.dense tr > td { width: 34px; padding: 5px 3px; border-radius: 3px }
.matrix.upright .label span { writing-mode: vertical-rl; transform: rotate(180deg) }
.matrix.dense .label { padding-inline: 0 }
.matrix .miss { --heat: var(--miss) }
.matrix tr > .s0 { background: var(--page); color: var(--soft); font-weight: 400 }
.s1 { --share: .14 } .s2 { --share: .26 } .s3 { --share: .4 } .s4 { --share: .55 }
.s5 { --share: .92; color: #fff }

.plot { display: grid; grid-template-columns: auto 1fr; padding-right: 8px; color: var(--soft);
        font-size: 11px; font-variant-numeric: tabular-nums }
.plot > svg { width: 100%; height: 220px; margin-bottom: 24px }
.gutter { padding-right: 9px; visibility: hidden; white-space: pre }
.y-title { grid-column: 1 / -1; margin-bottom: 10px; font-size: 12px }
.x-title { grid-column: 2; font-size: 12px; text-align: center }
.grid line { stroke: var(--grid); shape-rendering: crispEdges }
.grid text { fill: var(--soft) }
.grid .x { text-anchor: middle } .grid .y, .grid .last { text-anchor: end }
.marks { fill: var(--c) }
.marks polyline, .marks line { fill: none; stroke: var(--c); stroke-width: 2;
  stroke-linejoin: round; vector-effect: non-scaling-stroke }
g.crowd { fill-opacity: .45 }
.again polyline, .again line { stroke-dasharray: 6 3 }
.again circle { fill: var(--card); stroke: var(--c); stroke-width: 1.5 }
.guide { --c: var(--soft) }
.guide polyline, .guide line { stroke-width: 1; stroke-dasharray: 4 3 }
.rings circle { fill: transparent; stroke: var(--ink); stroke-width: 1.5 }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin-top: 10px; font-size: 12px }
.legend li { display: flex; align-items: center; gap: 6px; overflow-wrap: anywhere }
.legend svg { flex: none }

.bars { display: grid; grid-template-columns: fit-content(40%) 1fr auto; gap: 8px 12px;
        align-items: center; font-size: 13px }
.bars dt { overflow-wrap: anywhere }
.bars dd { text-align: right; font-variant-numeric: tabular-nums }
.bars svg { width: 100%; height: 14px }
.bars .whisker { stroke: var(--ink); stroke-width: 1.5 }

@media screen and (max-width: 1000px) { .cards { grid-template-columns: 1fr } }
@media screen and (max-width: 520px) {
  body { padding: 24px 12px }
  figure, .banner, .tile { padding-inline: 14px }
}
@page { margin: 14mm }
@media print {
  body { max-width: none; padding: 0 3px; background: none; zoom: .66 }
  .scroll, pre { overflow: visible }
  .whole, .whole figure { display: block }
  .whole figcaption { margin-bottom: 12px }
}
)css";

}  // namespace

Html StyleSheet() { return Html::Of(kStyles); }

}  // namespace fitd::fitctl
