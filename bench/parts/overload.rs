//! Reservations sent on a fixed schedule, at three times the shop's peak rate.
//!
//! A load generator that shares the shop's cores cannot keep that schedule against a sale at full speed, and degrades
//! to thousands of connections that never pause. So the load is also sent to a sale whose commits are delayed.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::{
    connection::Outcome::{Busy, Failed, Success},
    environment::BenchEnvironment,
    load::{DEFAULT_CONNECTION_COUNT, Load, LoadResult},
    report::{Targets, print_row, print_table_header},
    requests::{Endpoint, Sale},
    shop::ShopInstance,
};

const COMMIT_DELAY_SECONDS: f64 = 0.5;
/// More than twice the shop's maximum batch size: one batch commits while the next is collected.
const FULL_BATCH_CONNECTION_COUNT: usize = 2500;
/// Not scaled, because the shop returns `busy` only when thousands of requests are queued.
const OVERLOAD_CONNECTION_COUNT: usize = 12_000;
const PAYER_COUNT: usize = 20;
/// Memory is considered stable if it grows by at most this ratio from the middle third of a run to the last.
const MAX_MEMORY_GROWTH: f64 = 1.1;

pub async fn run(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    let mut shop = ShopInstance::start_with_all_shoppers(environment).await?;
    shop.sign_in_owner().await?;
    shop.execute_sql(&format!(
        "CREATE TABLE delayed_sales (sale_id BIGINT PRIMARY KEY);
         CREATE TRIGGER delay_commit BEFORE UPDATE ON sales FOR EACH ROW
         IF NEW.order_count > OLD.order_count AND NEW.id IN (SELECT sale_id FROM delayed_sales)
         THEN DO SLEEP({COMMIT_DELAY_SECONDS}); END IF"
    ))
    .await?;
    let mut columns = Vec::new();
    for is_delayed in [false, true] {
        shop.process = shop.start_process(&[]).await?;
        columns.push(measure_overload(&shop, is_delayed, targets).await?);
    }
    print_table_header(
        "Overload",
        &["Metric", "At full speed", &format!("Commits delayed by {COMMIT_DELAY_SECONDS} s")],
    );
    for ((label, full_speed_value), (_, delayed_value)) in columns[0].iter().zip(&columns[1]) {
        print_row(label, &[*full_speed_value, *delayed_value]);
    }
    shop.audit_and_stop().await
}

/// Creates a sale with one held order per payer, and returns it with the order ids.
async fn prepare_sale(
    shop: &ShopInstance<'_>,
    is_delayed: bool,
    payer_tokens: &[String],
) -> Result<(Sale, Vec<String>)> {
    let (sale, mut order_ids) = (shop.create_payable_sale().await?, Vec::new());
    for token in payer_tokens {
        order_ids.push(shop.reserve_unit(&sale, token).await?);
    }
    if is_delayed {
        shop.execute_sql(&format!("INSERT INTO delayed_sales VALUES ({})", sale.id)).await?;
    }
    Ok((sale, order_ids))
}

/// Returns the higher of the reservation rates with the default connection count and with enough to fill every batch.
async fn measure_peak_rate(shop: &ShopInstance<'_>, is_delayed: bool) -> Result<f64> {
    let (ports, max_duration) = ([shop.process.get_port()], shop.environment.options.get_run_duration());
    let mut peak_rate = 0.0_f64;
    for connection_count in [DEFAULT_CONNECTION_COUNT, FULL_BATCH_CONNECTION_COUNT] {
        let (sale, _) = prepare_sale(shop, is_delayed, &[]).await?;
        let requests = Endpoint::Api.build_reservations(&sale, &shop.environment.tokens);
        let result = Load { connection_count, max_duration, ..Load::new(&ports, &requests) }.run().await?;
        peak_rate = peak_rate.max(result.compute_rate(Success));
    }
    Ok(peak_rate)
}

async fn measure_overload(
    shop: &ShopInstance<'_>,
    is_delayed: bool,
    targets: &mut Targets,
) -> Result<Vec<(&'static str, f64)>> {
    let (payer_tokens, tokens) = shop.environment.tokens.split_at(PAYER_COUNT);
    let (peak_rate, ports) = (measure_peak_rate(shop, is_delayed).await?, [shop.process.get_port()]);
    let (sale, order_ids) = prepare_sale(shop, is_delayed, payer_tokens).await?;
    let requests = Endpoint::Api.build_reservations(&sale, tokens);
    let achievable_rate = if is_delayed { 3.0 * peak_rate } else { peak_rate };
    let time_to_send_all = Duration::from_secs_f64(tokens.len() as f64 / achievable_rate);
    let max_duration = (shop.environment.options.get_run_duration() * 5).min(time_to_send_all);
    let load = Load {
        connection_count: OVERLOAD_CONNECTION_COUNT,
        target_rate: Some(3.0 * peak_rate),
        max_duration,
        ..Load::new(&ports, &requests)
    };

    let sample_one_third = async || {
        let interval = async {
            sleep(max_duration / 3).await;
            Ok(())
        };
        shop.process.track_peak_memory_mb(interval).await.map(|((), peak_mb)| peak_mb)
    };
    let memory =
        async { anyhow::Ok([sample_one_third().await?, sample_one_third().await?, sample_one_third().await?]) };
    let admin_paths = ["/admin".to_owned(), format!("/admin/sales/{}", sale.id)];
    let admin = run_probes(max_duration, async |index| shop.fetch_page(&admin_paths[index % 2]).await.map(drop));
    let checkout = run_probes(max_duration, async |index| {
        shop.fetch_shopper_page(&format!("/orders/{}", order_ids[index]), &payer_tokens[index]).await?;
        shop.pay_order(&order_ids[index], &payer_tokens[index]).await
    });
    let connections = load.open_connections().await?;
    let (result, [_, middle_mb, last_mb], admin, checkout) =
        tokio::try_join!(load.run_on_connections(connections), memory, admin, checkout)?;
    result.check_outcomes(&[Success, Busy])?;
    // A request that returned `busy` may still have created an order.
    let (stored_count, confirmed_count) = (shop.count_orders(&sale).await?, PAYER_COUNT + result.count(Success));
    ensure!(stored_count >= confirmed_count, "{stored_count} orders are stored, expected at least {confirmed_count}");

    let build_label =
        |metric: &str| format!("Overload, {}: {metric}", if is_delayed { "commits delayed" } else { "full speed" });
    let (rate, failed_count) = (result.compute_rate(Success), (admin.count(Failed) + checkout.count(Failed)) as f64);
    targets.add_minimum(build_label("reservations against the peak"), rate / peak_rate * 100.0, "%", &[80.0]);
    targets.add_maximum(build_label("memory growth"), last_mb / middle_mb, "x", &[MAX_MEMORY_GROWTH]);
    targets.add_maximum(build_label("failed admin requests and checkouts"), failed_count, "", &[0.0]);
    Ok(vec![
        ("Peak, reservations/s", peak_rate),
        ("Request rate, as a multiple of the peak", result.count_all() as f64 / max_duration.as_secs_f64() / peak_rate),
        ("Reservations/s under that load", rate),
        ("Reservation p99, ms", result.compute_latency_ms(Success, 99)),
        ("`busy` responses", result.count(Busy) as f64),
        ("`busy` p50, ms", result.compute_latency_ms(Busy, 50)),
        ("`busy` p99, ms", result.compute_latency_ms(Busy, 99)),
        ("Memory in the middle third, MB", middle_mb),
        ("Memory in the last third, MB", last_mb),
        ("Admin pages returned", admin.count(Success) as f64),
        ("Slowest admin page, ms", admin.compute_latency_ms(Success, 100)),
        ("Checkouts paid", checkout.count(Success) as f64),
        ("Slowest checkout, page and payment, ms", checkout.compute_latency_ms(Success, 100)),
        ("Failed admin requests and checkouts", failed_count),
    ])
}

/// Calls `probe` sequentially, up to `PAYER_COUNT` times, at even intervals over `duration`.
async fn run_probes(duration: Duration, probe: impl AsyncFn(usize) -> Result<()>) -> Result<LoadResult> {
    let (mut result, start_time) = (LoadResult::default(), Instant::now());
    for index in (0..PAYER_COUNT).take_while(|_| start_time.elapsed() < duration) {
        sleep(duration / PAYER_COUNT as u32).await;
        let send_time = Instant::now();
        let outcome = probe(index).await.inspect_err(|error| eprintln!("{error:#}")).map_or(Failed, |()| Success);
        result.record(outcome, send_time.elapsed());
    }
    Ok(result)
}
