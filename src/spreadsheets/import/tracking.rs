//! Marks orders shipped from a file of tracking numbers.

use std::collections::BTreeMap;

use bytes::Bytes;
use doorbuster_domain::{ids::OrderId, order::OrderState, role::Role, text::truncate_chars};

use super::parser_thread::{build_file_error, run_parser};
use crate::{
    identity::Operator,
    infra::error::Result,
    orders::{MAX_TRACKING_CHARS, Orders},
    spreadsheets::sheet::read::{Row, read_table},
};

const ORDER_COLUMN_NAMES: &[&str] = &["order", "order id", "order number", "order no", "id"];
const TRACKING_COLUMN_NAMES: &[&str] = &["tracking", "tracking number", "tracking no", "tracking code", "tracking url"];

struct Parcel {
    row_number: usize,
    tracking: String,
}

/// Returns the number of orders that changed.
pub async fn import_tracking_numbers(orders: &Orders, operator: &Operator, file: Bytes) -> Result<usize> {
    operator.require_role(Role::Fulfilment)?;
    let parcels = run_parser(move || parse_parcels(&file)).await?;
    let summaries = orders.load_summaries(&Vec::from_iter(parcels.keys().copied())).await?;
    let stored_orders: BTreeMap<_, _> =
        summaries.into_iter().map(|summary| (summary.order.id, (summary.order.state, summary.tracking))).collect();
    let (mut changes, mut errors) = (BTreeMap::new(), Vec::new());
    for (id, Parcel { row_number, tracking }) in parcels {
        match stored_orders.get(&id) {
            Some((_, stored_tracking)) if *stored_tracking == tracking => {}
            Some((OrderState::Paid | OrderState::Shipped, _)) => _ = changes.insert(id, tracking),
            Some((state, _)) => errors.push(format!(
                "Row {row_number}, column “order”: order {id} is {}, so it cannot be shipped.",
                state.code()
            )),
            None => errors.push(format!("Row {row_number}, column “order”: there is no order {id}.")),
        }
    }
    if !errors.is_empty() {
        return Err(build_file_error(errors));
    }
    orders.ship(operator, &changes).await
}

fn parse_parcels(file: &[u8]) -> Result<BTreeMap<OrderId, Parcel>, Vec<String>> {
    let find_columns = |row: &Row| {
        Some((row.find_header_cell(ORDER_COLUMN_NAMES)?.column, row.find_header_cell(TRACKING_COLUMN_NAMES)?.column))
    };
    let table = read_table(file, |row| find_columns(row).is_some(), "It needs the columns “order” and “tracking”.")
        .map_err(|message| vec![message])?;
    let (order_column, tracking_column) = find_columns(&table.header).unwrap_or_default();
    let (mut parcels, mut errors) = (BTreeMap::new(), Vec::new());
    for (row, tracking) in table.rows.iter().filter_map(|row| Some((row, row.find_cell(tracking_column)?))) {
        let mut add_error =
            |column: &str, message: String| errors.push(format!("Row {}, column “{column}”: {message}", row.number));
        let (order_text, text) = (row.find_cell(order_column).map_or("", |cell| &cell.text), &tracking.text);
        let is_rounded = (tracking.is_number && text.len() > 15)
            || (text.contains("E+") && text.replace(',', ".").parse::<f64>().is_ok());
        match order_text.trim_start_matches('#').parse::<OrderId>() {
            Err(_) => add_error(
                "order",
                format!(
                    "“{}” is not an order number such as 12-345. Format the column as text.",
                    truncate_chars(order_text, 40)
                ),
            ),
            Ok(_) if is_rounded => add_error(
                "tracking",
                format!("a spreadsheet has rounded “{text}”. Format the column as text, and enter it again."),
            ),
            Ok(_) if text.chars().count() > MAX_TRACKING_CHARS => {
                add_error("tracking", format!("keep this to {MAX_TRACKING_CHARS} characters."))
            }
            Ok(_) if text.contains(char::is_control) => {
                add_error("tracking", "keep this to one line of text.".to_owned())
            }
            Ok(id) => match parcels.insert(id, Parcel { row_number: row.number, tracking: text.clone() }) {
                Some(earlier) if earlier.tracking != *text => {
                    add_error("tracking", format!("row {} gives order {id} another number.", earlier.row_number))
                }
                _ => {}
            },
        }
    }
    if errors.is_empty() { Ok(parcels) } else { Err(errors) }
}
