//! Reads xlsx files.

use std::{
    collections::HashSet,
    io::{self, Cursor, Read},
};

use anyhow::{Context, Result, ensure};
use calamine::{DataRef, Reader, Xlsx};
use jiff::civil::Date;

use super::{Cell, MAX_COLUMNS, Row, Table, collect_table};

const MAX_UNPACKED_BYTES: u64 = 200_000_000;

/// Reads the first worksheet that has the header.
pub fn read_table(file: &[u8], is_header: &impl Fn(&Row) -> bool) -> Result<Option<Table>> {
    check_unpacked_size(file)?;
    let mut workbook = Xlsx::new(Cursor::new(file))?;
    let mut remaining_bytes = MAX_UNPACKED_BYTES as usize;
    for sheet in workbook.sheet_names() {
        let Ok(mut cells) = workbook.worksheet_cells_reader(&sheet) else { continue };
        let mut rows: Vec<Row> = Vec::new();
        let mut date_time_columns = HashSet::new();
        while let Some(source_cell) = cells.next_cell()? {
            let (number, column) = (source_cell.get_position().0 as usize + 1, source_cell.get_position().1 as usize);
            let value = source_cell.get_value();
            if matches!(value, DataRef::DateTime(time) if time.as_f64().fract() > 0.0) {
                date_time_columns.insert(column);
            }
            let text = format_value(value);
            // The unpacked size does not bound this: any number of cells can refer to one shared string.
            remaining_bytes =
                remaining_bytes.checked_sub(text.len() + size_of::<Cell>()).context("it holds too much text")?;
            let Some(mut cell) = Cell::from_text(column, &text).filter(|_| column < MAX_COLUMNS) else { continue };
            cell.is_number = matches!(value, DataRef::Int(_) | DataRef::Float(_));
            match rows.last_mut() {
                Some(row) if row.number == number => row.cells.push(cell),
                _ => rows.push(Row { number, cells: vec![cell] }),
            }
        }
        // A workbook stores midnight and a plain date identically. In a column with times, read it as midnight.
        for cell in rows.iter_mut().flat_map(|row| &mut row.cells) {
            if date_time_columns.contains(&cell.column) && cell.text.len() == 10 && cell.text.parse::<Date>().is_ok() {
                cell.text += " 00:00:00";
            }
        }
        if let Some(table) = collect_table(rows.into_iter().map(Ok), is_header).map_err(anyhow::Error::msg)? {
            return Ok(Some(table));
        }
    }
    Ok(None)
}

/// Measures by decompressing, because the sizes that an archive declares may be false.
fn check_unpacked_size(file: &[u8]) -> Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file))?;
    let mut remaining_bytes = MAX_UNPACKED_BYTES;
    for index in 0..archive.len() {
        remaining_bytes -= io::copy(&mut archive.by_index(index)?.take(remaining_bytes), &mut io::sink())?;
        ensure!(remaining_bytes > 0, "it unpacks to more than {} MB", MAX_UNPACKED_BYTES / 1_000_000);
    }
    Ok(())
}

fn format_value(value: &DataRef) -> String {
    match value {
        // Excel keeps 15 digits, and further digits are floating-point error.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let date = format!("{year}-{month:02}-{day:02}");
            if time.as_f64().fract() == 0.0 { date } else { format!("{date} {hour:02}:{minute:02}:{second:02}") }
        }
        other => calamine::Data::from(other.clone()).to_string(),
    }
}
