//! Reading whole sales, and storing their listings and variants.

use std::collections::HashMap;

use doorbuster_domain::{
    draw::compute_commitment,
    ids::{ImageId, SaleId, VariantId},
    sale::{DrawStage, Listing, Sale, Terms, Variant},
    sale_input::SaleInput,
    time::Timestamp,
    time_zone::TimeZone,
};
use sqlx::{FromRow, MySqlConnection, QueryBuilder};

use crate::infra::{
    database::push_in_list,
    error::{Error, Result},
    secret::{generate_id, generate_token},
};

const SALES_PER_STATEMENT: usize = 100;
/// Keeps a statement under MySQL's limit of 65,535 parameters.
const VARIANTS_PER_STATEMENT: usize = 5000;

/// The columns of `Terms`.
pub(super) const TERMS_COLUMNS: &str = "published, paused, start_time, end_time, mode, currency, limit_per_shopper, \
    hold_seconds, claim_seconds, invite_only, delivery, shipping, tax_rate, test_mode, rehearsal";

/// `Current` and `Past` select published sales. Only `Id` and `Ids` select a rehearsal's copy.
pub enum SaleFilter {
    Id(SaleId),
    /// In order of id.
    Ids(Vec<SaleId>),
    /// Newest first.
    Newest {
        before: Option<SaleId>,
        limit: usize,
    },
    /// Sales that have not ended, in order of start.
    Current {
        now: Timestamp,
        limit: usize,
    },
    /// Sales that have ended, latest first.
    Past {
        now: Timestamp,
        limit: usize,
    },
}

#[derive(FromRow)]
pub(super) struct DrawColumns {
    frozen_count: Option<i64>,
    drawn: bool,
}

impl From<DrawColumns> for DrawStage {
    fn from(columns: DrawColumns) -> Self {
        match columns.frozen_count {
            None => Self::Entering,
            Some(count) if columns.drawn => Self::Drawn(count),
            Some(count) => Self::Frozen(count),
        }
    }
}

#[derive(FromRow)]
struct SaleRow {
    id: SaleId,
    #[sqlx(flatten)]
    terms: Terms,
    #[sqlx(flatten)]
    draw: DrawColumns,
    revision: i64,
    order_count: i64,
    entry_count: i64,
    name: String,
    description: String,
    #[sqlx(rename = "pictures")]
    images: String,
    time_zone: TimeZone,
    checkout: String,
    draw_secret: String,
    notice: String,
}

#[derive(FromRow)]
struct VariantRow {
    sale_id: SaleId,
    #[sqlx(flatten)]
    variant: Variant,
}

impl SaleRow {
    fn into_sale(self, variants: Vec<Variant>) -> Result<Sale> {
        Ok(Sale {
            id: self.id,
            listing: Listing {
                name: self.name,
                description: self.description,
                images: ImageId::parse_list(&self.images),
                time_zone: self.time_zone,
                checkout: serde_json::from_str(&self.checkout)?,
            },
            terms: self.terms,
            variants,
            revision: self.revision,
            order_count: self.order_count,
            entry_count: self.entry_count,
            draw_stage: self.draw.into(),
            commitment: compute_commitment(&self.draw_secret),
            notice: self.notice,
        })
    }
}

pub async fn find_sale(connection: &mut MySqlConnection, id: SaleId) -> Result<Sale> {
    list_sales(connection, SaleFilter::Id(id)).await?.pop().ok_or(Error::NotFound)
}

pub async fn list_sales(connection: &mut MySqlConnection, filter: SaleFilter) -> Result<Vec<Sale>> {
    let mut query = QueryBuilder::new("SELECT id, ");
    query.push(TERMS_COLUMNS).push(
        ", frozen_count, drawn, revision, order_count, entry_count, name, description, pictures, time_zone, checkout, \
         draw_secret, notice FROM sales JOIN listings ON sale_id = id WHERE ",
    );
    match filter {
        SaleFilter::Id(id) => query.push("id = ").push_bind(id),
        SaleFilter::Ids(ids) => {
            push_in_list(query.push("id IN "), ids);
            query.push(" ORDER BY id")
        }
        SaleFilter::Newest { before, limit } => {
            query.push("NOT rehearsal AND id < ").push_bind(before.unwrap_or(SaleId(i64::MAX)));
            query.push(" ORDER BY id DESC LIMIT ").push_bind(limit as u64)
        }
        SaleFilter::Current { now, limit } => {
            query.push("published = TRUE AND NOT rehearsal AND end_time > ").push_bind(now);
            query.push(" ORDER BY start_time, id LIMIT ").push_bind(limit as u64)
        }
        SaleFilter::Past { now, limit } => {
            query.push("published = TRUE AND NOT rehearsal AND end_time <= ").push_bind(now);
            query.push(" ORDER BY end_time DESC LIMIT ").push_bind(limit as u64)
        }
    };
    let sale_rows: Vec<SaleRow> = query.build_query_as().fetch_all(&mut *connection).await?;
    if sale_rows.is_empty() {
        return Ok(Vec::new());
    }

    let mut query = QueryBuilder::new(
        "SELECT sale_id, id, name, price, usual_price, available, held, sold, waiting, served, dropped, next_turn \
         FROM variants WHERE sale_id IN ",
    );
    push_in_list(&mut query, sale_rows.iter().map(|row| row.id));
    let mut variants: HashMap<SaleId, Vec<Variant>> = HashMap::new();
    for row in query.push(" ORDER BY place").build_query_as::<VariantRow>().fetch_all(connection).await? {
        variants.entry(row.sale_id).or_default().push(row.variant);
    }
    // A draft without variants has been deleted between the two reads.
    sale_rows.into_iter().filter_map(|row| variants.remove(&row.id).map(|variants| row.into_sale(variants))).collect()
}

/// Returns the new sales' ids, in the order of `inputs`. New rows need no lock, so this is not a command.
pub async fn insert_sales(connection: &mut MySqlConnection, inputs: &[SaleInput]) -> Result<Vec<SaleId>> {
    let mut all_ids = Vec::new();
    for inputs in inputs.chunks(SALES_PER_STATEMENT) {
        let version = generate_id();
        let mut query = QueryBuilder::new("INSERT INTO sales (stamp, ");
        query.push(TERMS_COLUMNS).push(") ").push_values(inputs, |mut row, SaleInput { terms, .. }| {
            row.push_bind(version).push_bind(terms.published).push_bind(terms.window.paused);
            row.push_bind(terms.window.start_time).push_bind(terms.window.end_time);
            row.push_bind(terms.mode).push_bind(terms.currency).push_bind(terms.limit_per_shopper);
            row.push_bind(terms.hold_seconds).push_bind(terms.claim_seconds).push_bind(terms.invite_only);
            row.push_bind(terms.delivery).push_bind(terms.shipping).push_bind(terms.tax_rate);
            row.push_bind(terms.test_mode).push_bind(terms.rehearsal);
        });
        let first_id = query.build().execute(&mut *connection).await?.last_insert_id();
        // The ids of one statement need not be consecutive, so its rows are identified by their version.
        let ids: Vec<SaleId> = sqlx::query_scalar("SELECT id FROM sales WHERE id >= ? AND stamp = ? ORDER BY id")
            .bind(first_id)
            .bind(version)
            .fetch_all(&mut *connection)
            .await?;
        upsert_descriptions(connection, &ids.iter().copied().zip(inputs).collect::<Vec<_>>()).await?;
        all_ids.extend(ids);
    }
    Ok(all_ids)
}

/// Stores a revision's listing and variants. The batch's statements write its terms and stock.
pub(super) async fn update_descriptions(connection: &mut MySqlConnection, id: SaleId, input: &SaleInput) -> Result<()> {
    let mut query = QueryBuilder::new("DELETE FROM variants WHERE sale_id = ");
    query.push_bind(id).push(" AND id NOT IN ");
    push_in_list(&mut query, input.variants.iter().filter_map(|variant| variant.id).chain([VariantId(0)]));
    query.build().execute(&mut *connection).await?;
    upsert_descriptions(connection, &[(id, input)]).await
}

/// An existing listing keeps its draw secret and import key, and an existing variant its stock.
async fn upsert_descriptions(connection: &mut MySqlConnection, sales: &[(SaleId, &SaleInput)]) -> Result<()> {
    let checkouts = sales.iter().map(|(_, input)| serde_json::to_string(&input.listing.checkout));
    let checkouts = checkouts.collect::<Result<Vec<String>, _>>()?;
    QueryBuilder::new(
        "INSERT INTO listings (sale_id, name, description, pictures, time_zone, checkout, draw_secret, import_key) ",
    )
    .push_values(sales.iter().zip(checkouts), |mut row, ((id, SaleInput { listing, import_key, .. }), checkout)| {
        row.push_bind(id).push_bind(listing.name.trim()).push_bind(&listing.description);
        row.push_bind(ImageId::join_list(&listing.images)).push_bind(&listing.time_zone);
        row.push_bind(checkout).push_bind(generate_token()).push_bind(import_key);
    })
    .push(
        " ON DUPLICATE KEY UPDATE name = VALUES(name), description = VALUES(description), \
             pictures = VALUES(pictures), time_zone = VALUES(time_zone), checkout = VALUES(checkout)",
    )
    .build()
    .execute(&mut *connection)
    .await?;

    let variants =
        sales.iter().flat_map(|(id, input)| input.variants.iter().zip(0_i64..).map(move |indexed| (id, indexed)));
    for variants in variants.collect::<Vec<_>>().chunks(VARIANTS_PER_STATEMENT) {
        QueryBuilder::new("INSERT INTO variants (id, sale_id, place, name, price, usual_price, stock, available) ")
            .push_values(variants, |mut row, (sale_id, (variant, index))| {
                let stock = variant.stock.unwrap_or_default();
                row.push_bind(variant.id).push_bind(sale_id).push_bind(index).push_bind(variant.name.trim());
                row.push_bind(variant.price).push_bind(variant.usual_price).push_bind(stock).push_bind(stock);
            })
            .push(
                " ON DUPLICATE KEY UPDATE place = VALUES(place), name = VALUES(name), price = VALUES(price), \
                 usual_price = VALUES(usual_price)",
            )
            .build()
            .persistent(false)
            .execute(&mut *connection)
            .await?;
    }
    Ok(())
}
