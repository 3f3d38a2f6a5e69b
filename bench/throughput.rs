//! Reservation and rejection throughput measurements that several parts share.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    connection::Outcome::{self, Rejected, Success},
    load::{Load, LoadResult},
    options::Design,
    process::Process,
    requests::{Endpoint, Request},
    shop::{ShopInstance, UNLIMITED_STOCK},
};

/// Untimed reservations that open database connections and load each sale, as happens before a real opening.
pub const WARM_UP_REQUESTS: usize = 500;

/// Values that do not apply to a design are NaN.
#[derive(Clone, Copy)]
pub struct Throughput {
    pub reservation_rate: f64,
    pub rejection_rate: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub memory_mb: f64,
    pub stored_order_count: usize,
}

/// Measures rejections on a sale without stock, then reservations on a sale with one unit per token.
pub async fn measure_throughput(
    shop: &ShopInstance<'_>,
    design: Design,
    process: &Process,
    tokens: &[String],
    max_duration: Duration,
) -> Result<Throughput> {
    let (ports, endpoint) = ([process.get_port()], design.get_endpoint());
    let run_load = async |requests: Vec<Request>, repeat: bool, expected: &[Outcome]| -> Result<(LoadResult, f64)> {
        let load = Load { max_duration, repeat, ..Load::new(&ports, &requests) };
        let (result, memory_mb) = process.track_peak_memory_mb(load.run()).await?;
        Ok((result.require_outcomes(expected)?, memory_mb))
    };
    // Both sales are created first, so that MySQL has flushed the stock rows before the reservations are timed.
    let (sold_out_sale, stocked_sale) =
        (design.create_sale(shop, 0).await?, design.create_sale(shop, tokens.len()).await?);
    let (rejections, rejection_memory_mb) =
        run_load(endpoint.build_reservations(&sold_out_sale, tokens), true, &[Rejected]).await?;
    design.verify_order_count(shop, &sold_out_sale, 0).await?;
    let (reservations, reservation_memory_mb) = match design {
        Design::NoOp => (LoadResult::default(), 0.0),
        _ => {
            let expected: &[Outcome] = if design == Design::Watch { &[Success, Rejected] } else { &[Success] };
            run_load(endpoint.build_reservations(&stocked_sale, tokens), false, expected).await?
        }
    };
    design.verify_order_count(shop, &stocked_sale, reservations.count(Success)).await?;
    Ok(Throughput {
        reservation_rate: reservations.compute_rate(Success),
        rejection_rate: rejections.compute_rate(Rejected),
        p50_ms: reservations.compute_latency_ms(Success, 50),
        p99_ms: reservations.compute_latency_ms(Success, 99),
        memory_mb: rejection_memory_mb.max(reservation_memory_mb),
        stored_order_count: reservations.count(Success),
    })
}

/// Returns reservations per second, with requests distributed round-robin over `sale_count` new sales. Every process
/// in `ports` receives requests for every sale.
pub async fn measure_multi_sale_rate(
    shop: &ShopInstance<'_>,
    ports: &[u16],
    endpoint: Endpoint,
    sale_count: usize,
) -> Result<f64> {
    let (tokens, mut sale_ids, mut requests_by_sale) = (&shop.environment.tokens, Vec::new(), Vec::new());
    for sale_tokens in tokens.chunks_exact(tokens.len() / sale_count).take(sale_count) {
        let sale = shop.create_sale(UNLIMITED_STOCK, json!({})).await?;
        requests_by_sale.push(endpoint.build_reservations(&sale, sale_tokens).into_iter());
        sale_ids.push(sale.id);
    }
    let requests: Vec<Request> = (0..).map_while(|index: usize| requests_by_sale[index % sale_count].next()).collect();
    let (warm_up_requests, timed_requests) = requests.split_at(WARM_UP_REQUESTS);
    Load::new(ports, warm_up_requests).run_expecting_success().await?;
    let max_duration = shop.environment.options.get_short_run_duration();
    let result = Load { max_duration, ..Load::new(ports, timed_requests) }.run_expecting_success().await?;
    let query = format!("SELECT COUNT(*) FROM orders WHERE sale_id IN ({})", sale_ids.join(","));
    let (stored_count, confirmed_count) = (shop.query_count(&query).await?, WARM_UP_REQUESTS + result.count_all());
    ensure!(
        stored_count == confirmed_count,
        "{sale_count} sales have {stored_count} orders, expected {confirmed_count}"
    );
    Ok(result.compute_rate(Success))
}
