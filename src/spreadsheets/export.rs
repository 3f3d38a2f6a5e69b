//! Exports orders and sales. The export of sales can be imported again.

use doorbuster_app::presentation::format_duration;
use doorbuster_domain::{
    ids::SaleId,
    order::OrderSummary,
    role::Role,
    sale::{Sale, Variant},
    time::Timestamp,
};
use futures_util::stream;

use super::sheet::write::{
    Cell::{self, Number, Text},
    FileFormat, FileStream, Rows, write_file,
};
use crate::{
    identity::Operator,
    infra::{activity_log, database::Database, error::Result},
    inventory::sales::{SaleFilter, list_sales},
    orders::Orders,
};

const ORDERS_PER_BATCH: usize = 2000;
const SALES_PER_BATCH: usize = 100;

#[rustfmt::skip]
const ORDER_HEADER: &[&str] = &[
    "order", "state", "placed", "time_zone", "sale", "variant", "quantity", "currency", "unit_price", "shipping", "total", "tax", "refunded",
    "email", "name", "street", "street_more", "postcode", "city", "region", "country", "phone", "tracking",
];
#[rustfmt::skip]
const SALE_HEADER: &[&str] = &[
    "sale", "name", "variant", "price", "usual_price", "stock", "currency", "start_time", "end_time", "time_zone", "mode", "limit_per_shopper",
    "hold_time", "claim_time", "invite_only", "delivery", "countries", "shipping_charge", "pickup_note", "tax_rate", "pay_later_instructions",
    "pay_later_time", "test_mode", "description",
];

/// Exports the orders of `sale_id`, or of all sales.
pub async fn export_orders(
    orders: &'static Orders,
    database: &Database,
    operator: Operator,
    sale_id: Option<SaleId>,
    format: FileFormat,
) -> Result<FileStream> {
    operator.require_role(Role::Fulfilment)?;
    activity_log::record(&mut *database.pool()?.acquire().await?, &operator.name, "Exported orders", database.now())
        .await?;
    let batches = stream::try_unfold((operator, None), move |(operator, after)| async move {
        let summaries = orders.list(&operator, sale_id, after, ORDERS_PER_BATCH).await?;
        let last_id = summaries.last().map(|summary| summary.order.id);
        Ok(last_id.map(|_| (summaries.into_iter().map(build_order_row).collect(), (operator, last_id))))
    });
    write_file(format, ORDER_HEADER, batches).await
}

fn build_order_row(summary: OrderSummary) -> Vec<Cell> {
    let order = summary.order;
    let amounts = [
        order.unit_price,
        order.shipping,
        order.total(),
        order.tax_rate.compute_included_tax(order.total()),
        summary.refunded,
    ];
    let mut row = vec![
        Text(order.id.to_string()),
        Text(order.state.code().to_owned()),
        Text(summary.time_zone.format(order.created_at, "%Y-%m-%d %H:%M:%S")),
        Text(summary.time_zone.name().to_owned()),
        Text(summary.sale_name),
        Text(summary.variant_name),
        Number(order.quantity.to_string()),
        Text(order.currency.code().to_owned()),
    ];
    row.extend(amounts.map(|amount| Number(order.currency.format_plain(amount))));
    row.push(Text(summary.email));
    row.extend(summary.address.unwrap_or_default().values().map(|part| Text(part.clone())));
    row.push(Text(summary.tracking));
    row
}

pub async fn export_sales(database: &'static Database, operator: Operator, format: FileFormat) -> Result<FileStream> {
    operator.require_role(Role::Manager)?;
    let batches = stream::try_unfold(None, move |before| async move {
        let filter = SaleFilter::Newest { before, limit: SALES_PER_BATCH };
        let sales = list_sales(&mut *database.pool()?.acquire().await?, filter).await?;
        Ok(sales.last().map(|last| (sales.iter().flat_map(build_sale_rows).collect(), Some(last.id))))
    });
    write_file(format, SALE_HEADER, batches).await
}

/// Returns one row per variant. Only the first row has the sale's own fields.
fn build_sale_rows(sale: &Sale) -> Rows {
    let (terms, listing, checkout) = (sale.terms, &sale.listing, &sale.listing.checkout);
    let format_time = |time: Timestamp| listing.time_zone.format(time, "%Y-%m-%dT%H:%M:%S%.f%:z");
    let format_boolean = |is_true| if is_true { "yes" } else { "no" }.to_owned();
    let (instructions, pay_later_time) = checkout
        .pay_later
        .as_ref()
        .map(|pay_later| (pay_later.instructions.clone(), format_duration(pay_later.seconds)))
        .unwrap_or_default();
    let mut sale_cells = vec![
        Text(terms.currency.code().to_owned()),
        Text(format_time(terms.window.start_time)),
        Text(format_time(terms.window.end_time)),
        Text(listing.time_zone.name().to_owned()),
        Text(<&str>::from(terms.mode).to_owned()),
        Number(terms.limit_per_shopper.to_string()),
        Text(format_duration(terms.hold_seconds)),
        Text(terms.claim_seconds.map(format_duration).unwrap_or_default()),
        Text(format_boolean(terms.invite_only)),
        Text(<&str>::from(terms.delivery).to_owned()),
        Text(checkout.countries.join(", ")),
        Number(terms.currency.format_plain(terms.shipping)),
        Text(checkout.pickup_note.clone()),
        Number(terms.tax_rate.to_string()),
        Text(instructions),
        Text(pay_later_time),
        Text(format_boolean(terms.test_mode)),
        Text(listing.description.clone()),
    ];
    let build_row = |variant: &Variant| {
        let mut row = vec![Number(sale.id.to_string()), Text(listing.name.clone()), Text(variant.name.clone())];
        let usual_price = variant.usual_price.map(|usual| terms.currency.format_plain(usual)).unwrap_or_default();
        row.extend(
            [terms.currency.format_plain(variant.price), usual_price, variant.stock.total().to_string()].map(Number),
        );
        row.append(&mut sale_cells);
        row.resize_with(SALE_HEADER.len(), || Text(String::new()));
        row
    };
    sale.variants.iter().map(build_row).collect()
}
