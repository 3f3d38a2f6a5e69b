//! Parses numbers, times and descriptions in one file's conventions. Each error is a message about one cell.

use doorbuster_domain::{
    amounts::{Money, Quantity},
    currency::Currency,
    time::Timestamp,
    time_zone::{LocalTimeResolution, TimeZone},
};
use htmd::HtmlToMarkdown;

use super::{
    columns::{Column, Columns},
    dates::{self, DateOrder, ParsedTime},
};
use crate::{
    infra::input_parsing::parse_integer,
    spreadsheets::sheet::read::{Cell, Table},
};

/// Bounds how deep the conversion to Markdown can nest.
const MAX_HTML_TAGS: usize = 5000;

pub struct CellParser {
    date_order: Option<DateOrder>,
    decimal_mark: char,
    /// `None` for this shop's own export, whose descriptions are Markdown already.
    html_converter: Option<HtmlToMarkdown>,
    /// WooCommerce writes a newline as `\n`.
    has_escaped_newlines: bool,
}

impl CellParser {
    pub fn new(table: &Table, columns: &Columns, chosen_order: Option<DateOrder>) -> Self {
        let times =
            table.rows.iter().flat_map(|row| [Column::Start, Column::End].map(|column| columns.find_cell(row, column)));
        let is_own_export = columns.has(Column::Hold);
        Self {
            date_order: chosen_order.or_else(|| times.flatten().find_map(|cell| dates::infer_date_order(&cell.text))),
            decimal_mark: table.decimal_mark,
            html_converter: (!is_own_export)
                .then(|| HtmlToMarkdown::builder().skip_tags(vec!["script", "style"]).build()),
            has_escaped_newlines: columns.has(Column::Parent),
        }
    }

    pub fn parse_quantity(&self, cell: &Cell) -> Result<Quantity, String> {
        if let Some(number) = format_exact_number(cell) {
            return parse_integer(&number).map(Quantity);
        }
        let text = cell.to_half_width();
        match text.rsplit_once(self.decimal_mark) {
            Some((whole, "000")) if whole.len() <= 3 => {
                Err(format!("“{}” could mean {whole} or {whole}000. Write it without a separator.", cell.text))
            }
            Some((whole, fraction)) if fraction.len() == 3 && whole.len() <= 3 => {
                Err(format!("“{}” could mean {whole}{fraction}. Write it without a separator.", cell.text))
            }
            _ => parse_integer(&text).map(Quantity),
        }
    }

    pub fn parse_description(&self, cell: &Cell) -> Result<String, String> {
        let text = if self.has_escaped_newlines { cell.text.replace("\\n", "\n") } else { cell.text.clone() };
        match &self.html_converter {
            Some(_) if text.matches('<').count() > MAX_HTML_TAGS => Err("It is too long.".to_owned()),
            Some(html_converter) if text.contains("</") || text.contains("<br") => {
                html_converter.convert(&text).map_err(|error| error.to_string())
            }
            _ => Ok(text),
        }
    }

    /// An end without a time of day is the end of that day.
    pub fn parse_time(&self, cell: &Cell, zone: Option<&TimeZone>, column: Column) -> Result<Timestamp, String> {
        let local_time = match dates::parse_time(&cell.to_half_width(), self.date_order)? {
            ParsedTime::Instant(instant) => return Ok(instant.into()),
            ParsedTime::Local(day, None) if column == Column::End => day.tomorrow().unwrap_or(day).at(0, 0, 0, 0),
            ParsedTime::Local(day, time) => day.to_datetime(time.unwrap_or_default()),
        };
        let zone = zone.ok_or("It names no time zone. Give one (--time-zone).")?;
        let format_with_offset = |time| zone.format(time, "%Y-%m-%d %H:%M%:z");
        match zone.resolve(local_time).ok_or("It is too far off.")? {
            LocalTimeResolution::Unique(time) => Ok(time),
            LocalTimeResolution::Repeated([earlier, later]) | LocalTimeResolution::Skipped([earlier, later]) => {
                Err(format!(
                    "The clocks change in {} at that time. Write {} or {}.",
                    zone.name(),
                    format_with_offset(earlier),
                    format_with_offset(later)
                ))
            }
        }
    }
}

pub fn parse_money(cell: &Cell, currency: Currency) -> Result<Money, String> {
    currency.parse(&format_exact_number(cell).unwrap_or_else(|| cell.to_half_width()))
}

/// Returns the digits of a numeric cell or of a value such as 8.20E+00, whose mark can only be a decimal mark. A
/// fraction is padded to four digits, so that it is not parsed as a thousands group.
fn format_exact_number(cell: &Cell) -> Option<String> {
    let digits = if cell.is_number { cell.text.clone() } else { parse_scientific(&cell.text)?.to_string() };
    Some(match digits.split_once('.') {
        Some((whole, fraction)) => format!("{whole}.{fraction:0<4}"),
        None => digits,
    })
}

fn parse_scientific(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['E', 'e'])?;
    let has_one_whole_digit = mantissa.find(['.', ',']).unwrap_or(mantissa.len()) == 1;
    // A large negative exponent would underflow to a price of zero.
    if !has_one_whole_digit || exponent.parse::<i8>().is_err() {
        return None;
    }
    text.replace(',', ".").parse().ok()
}
