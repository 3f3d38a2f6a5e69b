//! Reads CSV files, in any common encoding and with any common separator.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use super::{Cell, MAX_COLUMNS, Row, Table, collect_table};
use crate::spreadsheets::sheet::unescape_cell;

pub fn read_table(file: &[u8], is_header: &impl Fn(&Row) -> bool) -> Result<Option<Table>, String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(file, true);
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(file);
    for separator in *b",;\t|" {
        let text = remove_padding(&text, separator.into());
        if let Some(table) = collect_table(read_rows(&text, separator), is_header)? {
            return Ok(Some(Table { decimal_mark: if separator == b';' { ',' } else { '.' }, ..table }));
        }
    }
    Ok(None)
}

/// Removes spaces between a separator and an opening quote, which the CSV reader would otherwise treat as literal text.
fn remove_padding(text: &str, separator: char) -> String {
    let mut is_quoted = true;
    let parts = text.split('"').map(|part| {
        is_quoted = !is_quoted;
        Some(part.trim_end_matches(' ')).filter(|trimmed| !is_quoted && trimmed.ends_with(separator)).unwrap_or(part)
    });
    parts.collect::<Vec<_>>().join("\"")
}

fn read_rows(text: &str, separator: u8) -> impl Iterator<Item = Result<Row, String>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut number = 0;
    std::iter::from_fn(move || {
        let start = reader.position().byte() as usize;
        reader.read_record(&mut record).ok().filter(|has_read| *has_read)?;
        let source = &text[start..reader.position().byte() as usize];
        // The reader skips empty lines, which a spreadsheet counts. It stops before the \n of a \r\n.
        let skipped_lines =
            source[..source.len() - source.trim_start_matches(['\r', '\n']).len()].matches('\n').count();
        number += 1 + skipped_lines.saturating_sub(text[..start].ends_with('\r').into());
        if source.matches('"').count() % 2 == 1 && source.trim().contains('\n') {
            return Some(Err(format!("Row {number} opens a quote that is not closed.")));
        }
        let cells = record
            .iter()
            .take(MAX_COLUMNS)
            .enumerate()
            .filter_map(|(column, text)| Cell::from_text(column, unescape_cell(text.trim())));
        Some(Ok(Row { number, cells: cells.collect() }))
    })
}
