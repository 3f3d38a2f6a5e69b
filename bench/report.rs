//! Markdown tables, and the comparison of measured values with their targets.

use std::fmt::Display;

/// Prints the header of a table whose first column is text and whose other columns are numbers.
pub fn print_table_header(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

pub fn print_row(label: impl Display, values: &[f64]) {
    println!("| {label} | {} |", values.iter().map(|value| format_number(*value)).collect::<Vec<_>>().join(" | "));
}

/// Formats about three digits, or an integer with thousands separators. NaN means not measured and becomes a dash.
pub fn format_number(value: f64) -> String {
    match value {
        _ if !value.is_finite() => "–".to_owned(),
        _ if value < 0.0 => format!("-{}", format_number(-value)),
        _ if value.fract() == 0.0 || value >= 99.95 => format_count(value.round() as usize),
        10.0.. => format!("{value:.1}"),
        0.1.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    }
}

pub fn format_count(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", format_count(count / 1000), count % 1000) }
}

/// Returns NaN if `values` is empty.
pub fn compute_median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => f64::midpoint(values[(count - 1) / 2], values[count / 2]),
    }
}

pub fn compute_column_medians<const COLUMNS: usize>(rows: &[[f64; COLUMNS]]) -> [f64; COLUMNS] {
    std::array::from_fn(|column| compute_median(rows.iter().map(|row| row[column])))
}

/// The rows of the final table. A measured value of NaN adds no row: one side of its comparison was not selected.
#[derive(Default)]
pub struct Targets(Vec<String>);

impl Targets {
    /// `bounds` holds the required minimum, optionally followed by a higher goal.
    pub fn add_minimum(&mut self, label: impl Display, measured: f64, unit: &str, bounds: &[f64]) {
        self.add_row(label, measured, unit, bounds, "≥", |bound| measured >= bound);
    }

    /// `bounds` holds the required maximum, optionally followed by a lower goal.
    pub fn add_maximum(&mut self, label: impl Display, measured: f64, unit: &str, bounds: &[f64]) {
        self.add_row(label, measured, unit, bounds, "≤", |bound| measured <= bound);
    }

    /// Adds a value that has a goal but no required minimum.
    pub fn add_goal(&mut self, label: impl Display, measured: f64, unit: &str, goal: f64) {
        if !measured.is_nan() {
            let verdict = if measured >= goal { "goal met" } else { "goal not met" };
            self.0.push(format!("| {label} | {}{unit} | – | ≥ {goal}{unit} | {verdict} |", format_number(measured)));
        }
    }

    fn add_row(
        &mut self,
        label: impl Display,
        measured: f64,
        unit: &str,
        bounds: &[f64],
        operator: &str,
        satisfies: impl Fn(f64) -> bool,
    ) {
        if measured.is_nan() {
            return;
        }
        let verdict = ["**missed**", "met", "goal met"][bounds.iter().filter(|bound| satisfies(**bound)).count()];
        let [target, goal] = [0, 1].map(|index| {
            bounds.get(index).map_or("–".to_owned(), |bound| format!("{operator} {}{unit}", format_number(*bound)))
        });
        self.0.push(format!("| {label} | {}{unit} | {target} | {goal} | {verdict} |", format_number(measured)));
    }

    pub fn print(&self) {
        if !self.0.is_empty() {
            print_table_header("Targets", &["Measurement", "Result", "Target", "Goal", "Verdict"]);
            println!("{}", self.0.join("\n"));
        }
    }
}
