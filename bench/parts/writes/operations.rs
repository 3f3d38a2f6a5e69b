//! The setup, the requests and the verification of each measured write.

use anyhow::{Context, Result, ensure};
use rand::seq::SliceRandom;
use reqwest::Method;
use serde_json::json;
use sqlx::{AssertSqlSafe, Row};

use crate::{
    connection::Outcome::{Busy, Success},
    load::{Load, LoadResult},
    options::Workload,
    requests::{Endpoint, Request, Sale, build_bearer_header, build_cookie_header, build_form_post, build_request},
    shop::{ShopInstance, wait_until},
};

const GIVEN_NAMES: [&str; 7] = ["Ada", "Bo", "Cleo", "Dev", "Eli", "Femi", "Gus"];

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Pay,
    Cancel,
    Claim,
    ClaimByPosition,
    Leave,
}

/// A sale and one request per shopper, each of which makes one write.
pub struct PreparedWrites {
    pub sale: Sale,
    pub requests: Vec<Request>,
}

impl Operation {
    pub const ALL: [Self; 5] = [Self::Pay, Self::Cancel, Self::Claim, Self::ClaimByPosition, Self::Leave];

    pub fn from_workload(workload: Workload) -> Option<Self> {
        match workload {
            Workload::Pay => Some(Self::Pay),
            Workload::Cancel => Some(Self::Cancel),
            Workload::Claim => Some(Self::Claim),
            Workload::ClaimByPosition => Some(Self::ClaimByPosition),
            Workload::Leave => Some(Self::Leave),
            Workload::Burst | Workload::Mixed | Workload::Reserve | Workload::FirstLoad => None,
        }
    }

    pub fn get_label(self) -> &'static str {
        match self {
            Self::Pay => "Pay",
            Self::Cancel => "Cancel",
            Self::Claim => "Claim by reading the order",
            Self::ClaimByPosition => "Claim by reading the position",
            Self::Leave => "Leave the waitlist",
        }
    }

    /// Creates the orders or waitlist entries of `tokens` through the API.
    pub async fn prepare_writes(self, shop: &ShopInstance<'_>, tokens: &[String]) -> Result<PreparedWrites> {
        let sale = match self {
            Self::Pay | Self::Cancel => reserve_units(shop, tokens).await?,
            Self::Claim | Self::ClaimByPosition => create_offers(shop, tokens).await?,
            Self::Leave => fill_waitlist(shop, tokens).await?,
        };
        let build_waitlist_requests = |method: &str| -> Vec<Request> {
            let path = sale.build_waitlist_path();
            tokens.iter().map(|token| build_request(method, &path, &build_bearer_header(token))).collect()
        };
        let requests = match self {
            Self::Pay => build_payments(shop, &sale).await?,
            Self::Cancel => build_order_requests(shop, &sale, "POST", "/cancel").await?,
            Self::Claim => build_order_requests(shop, &sale, "GET", "").await?,
            Self::ClaimByPosition => build_waitlist_requests("GET"),
            Self::Leave => {
                let mut requests = build_waitlist_requests("DELETE");
                requests.shuffle(&mut rand::rng());
                requests
            }
        };
        Ok(PreparedWrites { sale, requests })
    }

    /// Compares every kind of row that this operation writes with the responses in `result`, and returns the number
    /// of stored writes. Fails if any response was neither a confirmation nor a 503.
    pub async fn verify_writes(self, shop: &ShopInstance<'_>, sale: &Sale, result: &LoadResult) -> Result<usize> {
        result.check_outcomes(&[Success, Busy])?;
        let row_sets: &[&str] = match self {
            Self::Pay => &[
                "orders WHERE state = 'paid'",
                "payments WHERE state = 'paid'",
                "deliveries WHERE address IS NOT NULL",
            ],
            Self::Cancel => &["orders WHERE state = 'cancelled'"],
            Self::Claim | Self::ClaimByPosition => &["orders WHERE state = 'held' AND NOT unclaimed"],
            Self::Leave => &["entries WHERE state = 'dropped'"],
        };
        let counts: Vec<String> =
            row_sets.iter().map(|rows| format!("(SELECT COUNT(*) FROM {rows} AND sale_id = {})", sale.id)).collect();
        let row = sqlx::query(AssertSqlSafe(format!("SELECT {}", counts.join(", ")))).fetch_one(&shop.pool).await?;
        for (index, description) in row_sets.iter().enumerate() {
            verify_stored_count(description, row.try_get::<i64, _>(index)? as usize, result)?;
        }
        Ok(row.try_get::<i64, _>(0)? as usize)
    }
}

/// Fails unless `stored_count` equals the confirmed responses. Each 503 allows one more, as its write may be committed.
pub fn verify_stored_count(description: &str, stored_count: usize, result: &LoadResult) -> Result<()> {
    let (confirmed_count, busy_count) = (result.count(Success), result.count(Busy));
    ensure!(
        (confirmed_count..=confirmed_count + busy_count).contains(&stored_count),
        "{description}: {stored_count} rows are stored after {confirmed_count} confirmations and {busy_count} 503s"
    );
    Ok(())
}

/// Creates a payable sale with one held order per token.
pub async fn reserve_units(shop: &ShopInstance<'_>, tokens: &[String]) -> Result<Sale> {
    let sale = shop.create_payable_sale().await?;
    let requests = Endpoint::Api.build_reservations(&sale, tokens);
    Load::new(&[shop.process.get_port()], &requests).run_expecting_success().await?;
    shop.verify_order_count(&sale, tokens.len()).await?;
    Ok(sale)
}

/// Creates an open sale without stock, with one ranked waitlist entry per token.
async fn fill_waitlist(shop: &ShopInstance<'_>, tokens: &[String]) -> Result<Sale> {
    // A claim window shorter than the hold makes each claim extend its order's deadline.
    let sale = shop.create_sale(0, json!({ "claim_seconds": 3600 })).await?;
    let requests = Endpoint::Api.build_waitlist_entries(&sale, tokens);
    Load::new(&[shop.process.get_port()], &requests).run_expecting_success().await?;
    Ok(sale)
}

/// Creates a sale with one unclaimed offer per token. As in a real sale, the offers' emails are still being sent when
/// the claims arrive.
async fn create_offers(shop: &ShopInstance<'_>, tokens: &[String]) -> Result<Sale> {
    let sale = fill_waitlist(shop, tokens).await?;
    let stock_path = format!("/sales/{}/variants/{}/stock", sale.id, sale.variant_id);
    shop.call_api(Method::POST, &stock_path, json!({ "delta": tokens.len() })).await?;
    let held_query = format!("SELECT held FROM variants WHERE id = {}", sale.variant_id);
    wait_until("every entry has an offer", async || Ok(shop.query_count(&held_query).await? == tokens.len())).await?;
    let unclaimed_query = format!("SELECT COUNT(*) FROM orders WHERE sale_id = {} AND unclaimed", sale.id);
    let unclaimed_count = shop.query_count(&unclaimed_query).await?;
    ensure!(unclaimed_count == tokens.len(), "{unclaimed_count} offers are unclaimed, expected {}", tokens.len());
    Ok(sale)
}

/// Returns the id of each order of `sale`, oldest first, with its shopper's index in the environment's tokens.
async fn list_orders(shop: &ShopInstance<'_>, sale: &Sale) -> Result<Vec<(String, usize)>> {
    let query = "SELECT number, email FROM orders STRAIGHT_JOIN shoppers ON shoppers.id = shopper_id \
                 WHERE sale_id = ? ORDER BY number";
    let rows: Vec<(i64, String)> = sqlx::query_as(query).bind(sale.id.parse::<i64>()?).fetch_all(&shop.pool).await?;
    let parse_row = |(number, email): (i64, String)| {
        let shopper_index = email.trim_matches(|character: char| !character.is_ascii_digit()).parse::<usize>();
        Ok((format!("{}-{number}", sale.id), shopper_index.with_context(|| format!("no shopper index in {email}"))?))
    };
    rows.into_iter().map(parse_row).collect()
}

async fn build_order_requests(
    shop: &ShopInstance<'_>,
    sale: &Sale,
    method: &str,
    path_suffix: &str,
) -> Result<Vec<Request>> {
    let build_order_request = |(order_id, shopper_index): (String, usize)| {
        let header = build_bearer_header(&shop.environment.tokens[shopper_index]);
        build_request(method, &format!("/api/v1/orders/{order_id}{path_suffix}"), &header)
    };
    Ok(list_orders(shop, sale).await?.into_iter().map(build_order_request).collect())
}

/// Builds one checkout form submission per order of `sale`, each with a distinct name and shipping address.
pub async fn build_payments(shop: &ShopInstance<'_>, sale: &Sale) -> Result<Vec<Request>> {
    let build_payment = |(order_id, shopper_index): (String, usize)| {
        let (given_name, postcode) = (GIVEN_NAMES[shopper_index % GIVEN_NAMES.len()], 10_000 + shopper_index % 89_999);
        let form = format!(
            "do=test&name={given_name}+Berg{shopper_index}&street={shopper_index}+Harbour+Road&postcode={postcode}\
             &city=Hamburg&region=&country=DE"
        );
        let header = build_cookie_header(&shop.environment.tokens[shopper_index]);
        build_form_post(&format!("/orders/{order_id}/pay"), &header, &form)
    };
    Ok(list_orders(shop, sale).await?.into_iter().map(build_payment).collect())
}
