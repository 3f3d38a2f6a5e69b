//! Charts. They are SVG because the CSP allows no inline styles.

use doorbuster_domain::live::Stock;
use leptos::prelude::*;

use crate::presentation::format_count;

#[derive(Clone, Copy)]
pub struct Series {
    /// The CSS class that sets the color.
    pub class: &'static str,
    pub label: &'static str,
}

fn format_percentage(value: i64, total: i64) -> String {
    format!("{:.2}%", 100.0 * value as f64 / total.max(1) as f64)
}

/// The sold, held and available units as one bar.
#[component]
pub fn StockBar(stock: Stock) -> impl IntoView {
    let label = format!("{} sold, {} held, {} available", stock.sold, stock.held, stock.available);
    view! {
        <svg class="stock-chart" role="img" aria-label=label>
            <rect class="held" height="100%" width=format_percentage((stock.sold + stock.held).0, stock.total().0) />
            <rect class="won" height="100%" width=format_percentage(stock.sold.0, stock.total().0) />
        </svg>
    }
}

#[component]
pub fn ShareBar(value: i64, max: i64) -> impl IntoView {
    view! {
        <svg class="stock-chart wide" role="img" aria-label=format!("{value} against {max}")>
            <rect class="share" height="100%" width=format_percentage(value, max) />
        </svg>
    }
}

/// A stacked column for each time interval. Each of `columns` has one count for each of `series`.
#[component]
pub fn ColumnChart<const SERIES_COUNT: usize>(
    #[prop(into)] title: String,
    series: [Series; SERIES_COUNT],
    columns: Vec<[i64; SERIES_COUNT]>,
    #[prop(into)] start_label: String,
    #[prop(into)] end_label: String,
) -> impl IntoView {
    let peak = columns.iter().map(|counts| counts.iter().sum::<i64>()).max().unwrap_or_default();
    let mut paths = [const { String::new() }; SERIES_COUNT];
    for (index, counts) in columns.iter().enumerate() {
        let mut baseline = peak.max(1);
        for (path, count) in paths.iter_mut().zip(counts).filter(|(_, count)| **count > 0) {
            *path += &format!("M{index}.1 {baseline}h.8v-{count}h-.8z");
            baseline -= count;
        }
    }
    let shapes = series.into_iter().zip(paths).map(|(series, path)| view! { <path class=series.class d=path /> });
    let legend = series.map(|series| view! { <span class=format!("key {}", series.class)>{series.label}</span> });
    let caption = format!("{title}: peak {}", format_count(peak));
    let view_box = format!("0 0 {} {}", columns.len().max(1), peak.max(1));
    view! {
        <figure class="sheet chart">
            <figcaption><strong>{caption.clone()}</strong><span class="keys">{legend}</span></figcaption>
            <svg role="img" aria-label=caption viewBox=view_box preserveAspectRatio="none">{shapes.collect_view()}</svg>
            <p class="axis"><span>{start_label}</span><span>{end_label}</span></p>
        </figure>
    }
    .into_any()
}
