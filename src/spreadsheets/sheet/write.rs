//! Writes a table of any length, one batch of rows at a time.

use std::io::{self, Seek};

use bytes::Bytes;
use futures_util::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use rust_xlsxwriter::{Format, Workbook, XlsxError};
use tokio::sync::mpsc;
use tokio_util::io::ReaderStream;

use super::escape_cell;
use crate::infra::error::{Error, Result};

const ROWS_PER_SHEET: u32 = 1_048_575;

pub enum Cell {
    Text(String),
    /// Digits, with `.` as the decimal mark.
    Number(String),
}

pub type Rows = Vec<Vec<Cell>>;
pub type FileStream = BoxStream<'static, Result<Bytes>>;

#[derive(Clone, Copy)]
pub enum FileFormat {
    Csv,
    Xlsx,
}

/// A failed batch fails the stream, so that a truncated file is never mistaken for a complete one.
pub async fn write_file(
    format: FileFormat,
    header: &'static [&'static str],
    batches: impl Stream<Item = Result<Rows>> + Send + 'static,
) -> Result<FileStream> {
    match format {
        FileFormat::Csv => {
            // Without the byte order mark, Excel reads the file in the system's default encoding.
            let header_line = Bytes::from(format!("\u{feff}{}\r\n", header.join(",")));
            Ok(stream::iter([Ok(header_line)])
                .chain(batches.map(|rows| encode_csv_rows(rows?).map_err(Error::internal)))
                .boxed())
        }
        FileFormat::Xlsx => {
            let (sender, receiver) = mpsc::channel(2);
            let writer_task = tokio::task::spawn_blocking(move || write_workbook(header, receiver));
            let mut batches = std::pin::pin!(batches);
            while let Some(rows) = batches.try_next().await?
                && sender.send(rows).await.is_ok()
            {}
            drop(sender);
            let file = writer_task.await.map_err(Error::internal)?.map_err(Error::internal)?;
            Ok(ReaderStream::new(tokio::fs::File::from_std(file)).map_err(Error::internal).boxed())
        }
    }
}

fn encode_csv_rows(rows: Rows) -> io::Result<Bytes> {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.into_iter().map(|cell| match cell {
            Cell::Text(text) => escape_cell(&text),
            Cell::Number(digits) => digits,
        }))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?.into())
}

/// Returns a temporary file, because a zip archive can be sent only when it is complete.
fn write_workbook(header: &[&str], mut batches: mpsc::Receiver<Rows>) -> Result<std::fs::File, XlsxError> {
    let (mut workbook, mut rows) =
        (Workbook::new(), std::iter::from_fn(|| batches.blocking_recv()).flatten().peekable());
    while workbook.worksheets().is_empty() || rows.peek().is_some() {
        let sheet = workbook.add_worksheet_with_constant_memory()?;
        sheet.set_column_range_width(0, header.len() as u16, 18)?.set_freeze_panes(1, 0)?;
        sheet.write_row_with_format(0, 0, header.iter().copied(), &Format::new().set_bold())?;
        for (row_index, row) in (1..=ROWS_PER_SHEET).zip(&mut rows) {
            for (column, cell) in (0..).zip(row) {
                match cell {
                    Cell::Text(text) => sheet.write_string(row_index, column, text)?,
                    Cell::Number(digits) => sheet.write(row_index, column, digits.parse::<f64>().ok())?,
                };
            }
        }
    }
    let mut file = tempfile::tempfile()?;
    workbook.save_to_writer(&mut file)?;
    file.rewind()?;
    Ok(file)
}
