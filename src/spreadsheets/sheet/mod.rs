//! Reads and writes tables as CSV and xlsx.

pub mod read;
pub mod write;

/// A spreadsheet evaluates text with one of these prefixes as a formula. The apostrophe is the escape character.
const ESCAPED_PREFIXES: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

/// Escapes `text` for a CSV cell, so that a spreadsheet neither evaluates it nor converts it to a number or a date.
fn escape_cell(text: &str) -> String {
    let is_plain_number = text.len() < 10 && !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
    let looks_numeric = text.len() < 100
        && text.contains(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || " +-/.,:()%Ee".contains(c));
    if looks_numeric && !is_plain_number {
        format!("=\"{text}\"")
    } else if text.starts_with(ESCAPED_PREFIXES) || text.trim_start().starts_with(ESCAPED_PREFIXES) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

fn unescape_cell(cell: &str) -> &str {
    let quoted = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    let prefixed = cell
        .strip_prefix('\'')
        .filter(|rest| rest.starts_with(ESCAPED_PREFIXES) || rest.trim_start().starts_with(ESCAPED_PREFIXES));
    quoted.or(prefixed).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), cases: 2000, ..Default::default() })]

        #[test]
        fn escaped_text_round_trips_and_is_not_a_formula(text in "[-=+@'\" \t0-9A(]{0,8}") {
            let cell = escape_cell(&text);
            prop_assert_eq!(unescape_cell(&cell), &text);
            let is_constant = cell.starts_with("=\"") && cell.matches('"').count() == 2 && cell.ends_with('"');
            prop_assert!(is_constant || !cell.trim_start().starts_with(['=', '+', '-', '@']));
        }
    }
}
