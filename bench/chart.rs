//! The designs' rates as an SVG bar chart, with light and dark themes.

use crate::{load::DEFAULT_CONNECTION_COUNT, options::Design, report::format_number};

const WIDTH: f64 = 920.0;
const MARGIN: f64 = 28.0;
const LABELS_RIGHT: f64 = 268.0;
const PANELS: [(f64, &str); 2] = [(282.0, "Reservations per second"), (606.0, "Rejections per second")];
const MAX_BAR_WIDTH: f64 = 232.0;
const FIRST_ROW_TOP: f64 = 112.0;
const ROW_HEIGHT: f64 = 32.0;
const LEGEND: [(&str, &str); 3] = [
    ("doorbuster", "Doorbuster: durable when confirmed"),
    ("disk", "Durable when confirmed"),
    ("memory", "Not durable"),
];
const STYLE: &str = "
text { font: 14px system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #1c1917 }
.title { font-size: 20px; font-weight: 700 } .strong { font-weight: 700 } .muted { fill: #6b645f; font-size: 13px }
.card { fill: #fff; stroke: #e7e5e4 } .axis { stroke: #d6d3d1 }
.doorbuster { fill: #e4481c } .disk { fill: #475569 } .memory { fill: #c3ccd8 }
@media (prefers-color-scheme: dark) {
  text { fill: #f5f5f4 } .muted { fill: #a8a29e } .card { fill: #171514; stroke: #33302d } .axis { stroke: #44403c }
  .doorbuster { fill: #ff6a3d } .disk { fill: #a9b6c8 } .memory { fill: #4a5565 }
}";

pub struct ChartRow {
    pub design: Design,
    /// One rate per panel.
    pub rates: [f64; 2],
}

pub fn render_chart(mut rows: Vec<ChartRow>) -> String {
    // `max` maps NaN, a missing rate, to zero.
    rows.sort_by(|first, second| second.rates[0].max(0.0).total_cmp(&first.rates[0].max(0.0)));
    let bottom = FIRST_ROW_TOP + ROW_HEIGHT * rows.len() as f64;
    let height = bottom + 62.0;
    let subtitle =
        format!("{DEFAULT_CONNECTION_COUNT} connections, the same servers and the same load. Higher is better.");
    let mut shapes = vec![
        format!(r#"<rect class="card" x=".5" y=".5" width="{}" height="{}" rx="12"/>"#, WIDTH - 1.0, height - 1.0),
        render_text(MARGIN, 42.0, "title", "start", "Flash-sale designs on one sale"),
        render_text(MARGIN, 64.0, "muted", "start", &subtitle),
    ];
    for (panel, (left, heading)) in PANELS.into_iter().enumerate() {
        shapes.push(render_text(left, FIRST_ROW_TOP - 10.0, "strong", "start", heading));
        shapes.push(format!(r#"<path class="axis" d="M{left} {FIRST_ROW_TOP}V{bottom}"/>"#));
        let max_rate = rows.iter().map(|row| row.rates[panel]).fold(1.0, f64::max);
        for (index, ChartRow { design, rates }) in rows.iter().enumerate() {
            let (top, length) =
                (FIRST_ROW_TOP + ROW_HEIGHT * index as f64 + 6.0, rates[panel].max(0.0) / max_rate * MAX_BAR_WIDTH);
            let (fill, weight) = match design {
                _ if design.is_doorbuster() => ("doorbuster", "strong"),
                _ if design.is_durable() => ("disk", ""),
                _ => ("memory", ""),
            };
            if panel == 0 {
                shapes.push(render_text(LABELS_RIGHT, top + 15.0, weight, "end", design.get_label()));
            }
            shapes.push(render_bar(left, top, length, 20.0, fill));
            shapes.push(render_text(
                left + length + 8.0,
                top + 15.0,
                weight,
                "start",
                &format_number(rates[panel].round()),
            ));
        }
    }
    for (left, (fill, label)) in [282.0, 556.0, 756.0].into_iter().zip(LEGEND) {
        shapes.push(render_bar(left, bottom + 24.0, 12.0, 12.0, fill));
        shapes.push(render_text(left + 18.0, bottom + 35.0, "muted", "start", label));
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" width=\"{WIDTH}\" role=\"img\">\n\
         <title>Reservations and rejections per second, by design</title>\n<style>{STYLE}\n</style>\n{}\n</svg>\n",
        shapes.join("\n")
    )
}

fn render_text(x: f64, y: f64, class: &str, anchor: &str, content: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y}" class="{class}" text-anchor="{anchor}">{content}</text>"#)
}

fn render_bar(x: f64, y: f64, width: f64, height: f64, class: &str) -> String {
    format!(r#"<rect x="{x}" y="{y}" width="{width:.1}" height="{height}" rx="3" class="{class}"/>"#)
}
