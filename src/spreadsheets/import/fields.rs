//! Reads values from a product's rows or from the defaults, and collects the errors.

use doorbuster_domain::text::truncate_chars;

use super::{
    columns::{Column, Columns},
    defaults::Defaults,
};
use crate::spreadsheets::sheet::read::{Cell, Row};

pub struct FieldReader<'a> {
    pub columns: &'a Columns,
    pub defaults: &'a Defaults,
    pub errors: Vec<String>,
}

impl FieldReader<'_> {
    pub fn add_error(&mut self, row: &Row, column: Column, message: &str) {
        self.errors.push(self.columns.format_message(row, column, message));
    }

    /// Parses the first value that `rows` have in `column`, or else the default.
    pub fn read_optional<Value>(
        &mut self,
        rows: &[&Row],
        column: Column,
        parse: impl FnOnce(&Cell) -> Result<Value, String>,
    ) -> Option<Value> {
        if let Some((row, cell)) = self.columns.find_cells(rows, column).next() {
            let quote_value = |message: String| match message.starts_with('“') {
                true => message,
                false => format!("“{}” cannot be used. {message}", truncate_chars(&cell.text, 40)),
            };
            return parse(cell).map_err(|message| self.add_error(row, column, &quote_value(message))).ok();
        }
        let (flag, text) = self.defaults.find_flag(column)?;
        let cell = Cell { column: 0, text: text?.to_owned(), is_number: false };
        parse(&cell)
            .map_err(|message| {
                self.errors.push(format!("The default “{}” ({flag}) cannot be used. {message}", cell.text))
            })
            .ok()
    }

    /// Also records an error if the value is missing. `column` must be one that has a flag.
    pub fn read_required<Value>(
        &mut self,
        rows: &[&Row],
        column: Column,
        parse: impl FnOnce(&Cell) -> Result<Value, String>,
    ) -> Option<Value> {
        let previous_error_count = self.errors.len();
        let value = self.read_optional(rows, column, parse);
        if value.is_none() && self.errors.len() == previous_error_count {
            let (flag, _) = self.defaults.find_flag(column).unwrap_or_default();
            if self.columns.has(column) {
                self.add_error(rows[0], column, &format!("This is empty. Fill it in, or give a default ({flag})."));
            } else {
                let name = flag.trim_start_matches('-').replace('-', "_");
                self.errors.push(format!("The file has no column “{name}”. Add one, or give a default ({flag})."));
            }
        }
        value
    }

    pub fn parse_optional<Value>(
        &mut self,
        rows: &[&Row],
        column: Column,
        parse: impl FnOnce(&str) -> Result<Value, String>,
    ) -> Option<Value> {
        self.read_optional(rows, column, |cell| parse(&cell.text))
    }

    pub fn read_text(&mut self, rows: &[&Row], column: Column) -> String {
        self.parse_optional(rows, column, |text| Ok(text.to_owned())).unwrap_or_default()
    }
}
