//! Reads the table in a file. Each error is a message for the user.

mod csv_file;
mod xlsx_file;

pub const MAX_FILE_BYTES: usize = 20_000_000;
const MAX_ROWS: usize = 200_000;
/// Bounds memory use: a parsed cell is far larger than its text in the file.
const MAX_CELLS: usize = 3_000_000;
const MAX_ROWS_ABOVE_HEADER: usize = 30;
const MAX_COLUMNS: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    pub column: usize,
    pub text: String,
    /// The file stores it as a number, so a `.` in `text` is a decimal mark.
    pub is_number: bool,
}

#[derive(Debug)]
pub struct Row {
    /// Counts from 1, as in a spreadsheet.
    pub number: usize,
    /// The non-empty cells.
    pub cells: Vec<Cell>,
}

pub struct Table {
    pub header: Row,
    pub rows: Vec<Row>,
    /// A comma in semicolon-separated files, which come from locales with a decimal comma.
    pub decimal_mark: char,
}

impl Cell {
    /// Returns `None` if `text` is blank or a database export's null marker.
    fn from_text(column: usize, text: &str) -> Option<Self> {
        let text = text.trim();
        (!matches!(text, "" | "NULL" | "\\N")).then(|| Self {
            column,
            text: text.replace("\r\n", "\n").replace('\r', "\n"),
            is_number: false,
        })
    }

    /// Converts the full-width digits and punctuation of Chinese and Japanese keyboards to ASCII.
    pub fn to_half_width(&self) -> String {
        let convert = |c: char| if ('！'..='～').contains(&c) { char::from((c as u32 - 0xfee0) as u8) } else { c };
        self.text.chars().map(convert).collect()
    }
}

impl Row {
    pub fn find_cell(&self, column: usize) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.column == column)
    }

    fn is_comment(&self) -> bool {
        matches!(&self.cells[..], [Cell { column: 0, text, .. }] if text.starts_with("# ") || text.starts_with("```"))
    }

    /// Whether it is labelled as a sum of the rows above it.
    pub fn is_total(&self) -> bool {
        let labels = ["total", "totals", "grand total", "sum", "合计", "总计"];
        self.cells.first().is_some_and(|cell| labels.iter().any(|label| is_same_name(&cell.text, label)))
    }

    /// Returns the cell for the first of `names` that the row has, ignoring case, spaces and punctuation.
    pub fn find_header_cell(&self, names: &[&str]) -> Option<&Cell> {
        names.iter().find_map(|name| self.cells.iter().find(|cell| is_same_name(&cell.text, name)))
    }
}

fn is_same_name(left: &str, right: &str) -> bool {
    let normalize = |text| str::chars(text).filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
    normalize(left).eq(normalize(right))
}

/// `is_header` identifies the header row. `header_hint` is appended to the error if no row matches.
pub fn read_table(file: &[u8], is_header: impl Fn(&Row) -> bool, header_hint: &str) -> Result<Table, String> {
    if file.len() > MAX_FILE_BYTES {
        return Err(format!("The file is larger than {} MB. Split it.", MAX_FILE_BYTES / 1_000_000));
    }
    let found = match file {
        [b'P', b'K', 3, 4, ..] => xlsx_file::read_table(file, &is_header)
            .map_err(|error| format!("This xlsx file cannot be read: {error}"))?,
        [0xd0, 0xcf, ..] => {
            return Err("This is an old or password-protected Excel file. Save it as xlsx or CSV, without a password."
                .to_owned());
        }
        _ => csv_file::read_table(file, &is_header)?,
    };
    let mut table = found.ok_or_else(|| format!("No header row was found. {header_hint}"))?;
    let header = &table.header;
    if let Some(duplicate) = header
        .cells
        .iter()
        .find(|cell| header.cells.iter().any(|other| other.column < cell.column && other.text == cell.text))
    {
        return Err(format!("Row {} has two columns named “{}”. Remove one.", header.number, duplicate.text));
    }
    let last_column = header.cells.last().map_or(0, |cell| cell.column);
    if let Some(row) = table.rows.iter().find(|row| row.cells.iter().any(|cell| cell.column > last_column)) {
        return Err(format!(
            "Row {} has more cells than the header. A value that holds the separator needs quotes around it.",
            row.number
        ));
    }
    table.rows.retain(|row| row.cells != header.cells && !row.is_comment());
    Ok(table)
}

/// Returns the header and the non-empty rows below it, or `None` if no header is found.
fn collect_table(
    rows: impl Iterator<Item = Result<Row, String>>,
    is_header: &impl Fn(&Row) -> bool,
) -> Result<Option<Table>, String> {
    let mut rows = rows.filter(|row| !row.as_ref().is_ok_and(|row| row.cells.is_empty()));
    let Some(header) = rows.by_ref().take(MAX_ROWS_ABOVE_HEADER).flatten().find(is_header) else { return Ok(None) };
    let mut remaining_cells = MAX_CELLS;
    let count_cells = |row: Result<Row, String>| {
        let row = row?;
        remaining_cells =
            remaining_cells.checked_sub(row.cells.len()).ok_or("The file has more than 3,000,000 cells. Split it.")?;
        Ok(row)
    };
    let rows: Vec<Row> = rows.take(MAX_ROWS + 1).map(count_cells).collect::<Result<_, String>>()?;
    if rows.len() > MAX_ROWS {
        return Err("The file has more than 200,000 rows. Split it.".to_owned());
    }
    Ok(Some(Table { header, rows, decimal_mark: '.' }))
}
