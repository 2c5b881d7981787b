"""The fleet page's style sheet."""

from __future__ import annotations

STYLE = """
:root {
  color-scheme: light dark;
  --page: #f4f5f7; --card: #fff; --inset: #f8f9fb; --line: #d8dce3; --wire: #8d96a5; --ink: #1b2230; --dim: #586274;
  --good: #11693c; --good-tint: #e0f4e8; --warn: #805200; --warn-tint: #fdf0cf; --bad: #b3211b; --bad-tint: #fde6e4;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1319; --card: #181d26; --inset: #1e242f; --line: #323b4a; --wire: #6b7789; --ink: #e6eaf0;
    --dim: #9da8b9; --good: #62d494; --good-tint: #15332a; --warn: #f0c05a; --warn-tint: #3a2f14; --bad: #ff8f87;
    --bad-tint: #42201f;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1280px; margin: 0 auto; padding: 28px 20px; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif;
}
h1, h2, h3, p, ul, dl, dd { margin: 0; }
h1 { font-size: 24px; letter-spacing: -.01em; }
h2 { font-size: 18px; }
h1, h2, a, li, dd, small { overflow-wrap: anywhere; }
a { color: inherit; font-weight: 600; text-underline-offset: 3px; text-decoration-color: var(--wire); }
small, header p { color: var(--dim); font-size: 14px; font-weight: 400; }
section {
  display: grid; grid-template-columns: minmax(0, 1fr); gap: 16px; margin-top: 18px; padding: 18px 22px;
  background: var(--card); border: 1px solid var(--line); border-radius: 12px;
}
section > header { display: flex; flex-wrap: wrap; gap: 4px 12px; align-items: center; }
.good { --tone: var(--good); --tint: var(--good-tint); }
.lead { --tone: var(--card); --tint: var(--good); }
.warn { --tone: var(--warn); --tint: var(--warn-tint); }
.bad { --tone: var(--bad); --tint: var(--bad-tint); }
.quiet { --tone: var(--dim); --tint: var(--page); }
.badge {
  padding: 2px 10px; border-radius: 99px; background: var(--tint); color: var(--tone); font-size: 13px;
  font-weight: 600; white-space: nowrap;
}
.wide { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, dt, h3 { color: var(--dim); font-size: 11px; font-weight: 600; letter-spacing: .05em; text-transform: uppercase; }
th, td { padding: 5px 16px 5px 0; text-align: left; white-space: nowrap; }
td { border-top: 1px solid var(--line); }
td:first-child, td:last-child { min-width: 11em; white-space: normal; overflow-wrap: anywhere; }
td span.bad, td span.warn, .runs .bad, .runs .warn { color: var(--tone); font-weight: 600; }
.overview td { vertical-align: baseline; }
.overview td small { display: block; font-size: 12px; }
.overview td:nth-child(3) { min-width: 15em; font-size: 12px; white-space: normal; overflow-wrap: anywhere; }
.runs ul { display: grid; gap: 4px; padding: 0; list-style: none; }
section:target { border-color: var(--wire); }
@media screen { .folded:not(:target) { display: none; } }
@media (min-width: 1200px) {
  .overview .wide { overflow: visible; }
  .overview th { position: sticky; top: 0; background: var(--card); }
}
@media (max-width: 760px) {
  body { padding: 16px 8px; }
  section { padding: 14px 12px; }
  .overview thead, .overview td:empty { display: none; }
  .overview table, .overview tbody { display: block; }
  .overview tr { display: flex; flex-wrap: wrap; gap: 0 12px; padding: 8px 0; border-top: 1px solid var(--line); }
  .overview tr td:nth-child(n) { min-width: 0; max-width: 100%; padding: 0; border: 0; white-space: normal; }
  .overview tr td:first-child { flex: 1 1 55%; }
  .overview tr td:nth-child(3) { flex-basis: 100%; }
  .overview td:nth-child(n+3) { font-size: 12px; }
  .overview td:nth-child(n+3):not(:last-child)::before { content: attr(data-label) " "; color: var(--dim); }
  .overview td small { display: inline; margin-left: 5px; }
}
tr.bad td { color: var(--tone); font-weight: 600; }
summary { color: var(--dim); cursor: pointer; }
dl { display: flex; flex-wrap: wrap; gap: 10px 36px; }
dl div { max-width: 100%; }
dd { max-height: 7.5em; overflow-y: auto; }
.notes { padding: 9px 14px; border-left: 3px solid var(--tone); border-radius: 4px; background: var(--tint); }
.notes h3 { color: var(--tone); }
.notes ul { padding-left: 18px; white-space: pre-wrap; }
.legend { display: flex; flex-wrap: wrap; gap: 4px 18px; padding: 0; color: var(--dim); font-size: 12px; }
.legend li { display: flex; gap: 5px; align-items: center; }
svg { display: block; }
svg path { fill: none; stroke: var(--wire); stroke-width: 1.5; }
.box { fill: var(--inset); stroke: var(--line); }
.box.ailing { stroke: var(--bad); stroke-width: 2; }
.title { fill: var(--ink); font: 600 12px ui-monospace, Menlo, Consolas, monospace; }
.sub { fill: var(--dim); font-size: 11px; text-anchor: middle; }
.node { fill: var(--tint); stroke: var(--tone); stroke-width: 1.5; }
.node.lead { stroke: var(--good); }
.node text { fill: var(--tone); stroke: none; font-size: 14px; font-weight: 700; text-anchor: middle; }
"""
