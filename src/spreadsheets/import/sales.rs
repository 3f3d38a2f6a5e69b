//! Creates draft sales from a file, and skips those that already exist.

use std::collections::HashSet;

use bytes::Bytes;
use doorbuster_app::admin::models::ImportPreview;
use doorbuster_domain::{
    ids::{SaleId, VariantId},
    live::{Stock, WaitlistCounts},
    role::Role,
    sale::{DrawStage, Sale, Variant},
    sale_input::SaleInput,
    time::Timestamp,
};
use sqlx::{FromRow, MySqlConnection};

use super::{
    defaults::Defaults,
    parser_thread::run_parser,
    sale_inputs::{ParsedSales, parse_sales},
};
use crate::{
    identity::Operator,
    infra::{activity_log, database::Database, error::Result, shop_settings},
    inventory::sales::{SaleFilter, insert_sales, list_sales},
};

const SALES_PER_QUERY: usize = 2000;

/// Returns the sales that `file` would create in an empty shop.
pub async fn preview_sales(file: Bytes, defaults: Defaults) -> Result<ImportPreview> {
    let ParsedSales { inputs, notes } = run_parser(move || parse_sales(&file, &defaults)).await?;
    Ok(ImportPreview { sales: inputs.into_iter().map(build_unsaved_sale).collect(), notes })
}

/// Returns the drafts in `file` that the shop does not have yet, and creates them unless `is_dry_run`.
pub async fn import_sales(
    database: &Database,
    operator: &Operator,
    file: Bytes,
    defaults: Defaults,
    is_dry_run: bool,
) -> Result<ImportPreview> {
    operator.require_role(Role::Manager)?;
    let defaults = defaults.fill_from_profile(&shop_settings::load_profile(database).await?);
    let ParsedSales { mut inputs, mut notes } = run_parser(move || parse_sales(&file, &defaults)).await?;
    let mut transaction = database.begin().await?;
    // The row lock serializes concurrent imports, so that they cannot create the same sale twice.
    shop_settings::increment_revision(&mut transaction).await?;
    let existing_sales = ExistingSales::load(&mut transaction, database.now()).await?;
    notes.extend(
        inputs
            .extract_if(.., |input| existing_sales.contains(input))
            .map(|input| format!("“{}” is in the shop already, and stays as it is.", input.listing.name)),
    );
    if is_dry_run {
        return Ok(ImportPreview { sales: inputs.into_iter().map(build_unsaved_sale).collect(), notes });
    }
    let sale_ids = insert_sales(&mut transaction, &inputs).await?;
    let description = format!("Imported drafts: {}", sale_ids.len());
    activity_log::record(&mut transaction, &operator.name, &description, database.now()).await?;
    transaction.commit().await?;
    let mut sales = Vec::new();
    for chunk in sale_ids.chunks(SALES_PER_QUERY) {
        sales.extend(list_sales(&mut *database.pool()?.acquire().await?, SaleFilter::Ids(chunk.to_vec())).await?);
    }
    Ok(ImportPreview { sales, notes })
}

#[derive(FromRow)]
struct ExistingSaleRow {
    name: String,
    import_key: Option<i64>,
    start_time: Timestamp,
    end_time: Timestamp,
}

/// An input is a duplicate if a sale has its start and either its name or its import key, or if a sale with its import
/// key has not ended. After that sale ends, the same file with another start creates a new sale.
#[derive(Default)]
struct ExistingSales {
    unended_keys: HashSet<i64>,
    keys_and_starts: HashSet<(i64, i64)>,
    names_and_starts: HashSet<(String, i64)>,
}

impl ExistingSales {
    async fn load(connection: &mut MySqlConnection, now: Timestamp) -> Result<Self> {
        let rows: Vec<ExistingSaleRow> =
            sqlx::query_as("SELECT name, import_key, start_time, end_time FROM sales JOIN listings ON sale_id = id")
                .fetch_all(connection)
                .await?;
        let mut sales = Self::default();
        for ExistingSaleRow { name, import_key, start_time, end_time } in rows {
            sales.unended_keys.extend(import_key.filter(|_| now < end_time));
            sales.keys_and_starts.extend(import_key.zip(Some(start_time.0)));
            sales.names_and_starts.insert((name, start_time.0));
        }
        Ok(sales)
    }

    fn contains(&self, input: &SaleInput) -> bool {
        let (key, start) = (input.import_key.unwrap_or_default(), input.terms.window.start_time.0);
        self.unended_keys.contains(&key)
            || self.keys_and_starts.contains(&(key, start))
            || self.names_and_starts.contains(&(input.listing.name.clone(), start))
    }
}

/// Returns the sale that the input would create, with zero for each id.
fn build_unsaved_sale(SaleInput { listing, terms, variants, .. }: SaleInput) -> Sale {
    let variants = variants.into_iter().map(|input| Variant {
        id: VariantId(0),
        name: input.name,
        price: input.price,
        usual_price: input.usual_price,
        stock: Stock { available: input.stock.unwrap_or_default(), ..Stock::default() },
        waitlist: WaitlistCounts::default(),
    });
    Sale {
        id: SaleId(0),
        listing,
        terms,
        variants: variants.collect(),
        revision: 0,
        order_count: 0,
        entry_count: 0,
        draw_stage: DrawStage::Entering,
        commitment: String::new(),
        notice: String::new(),
    }
}
