//! Many holds that expire in the same millisecond, while another sale takes reservations at its maximum rate.

use std::cell::Cell;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::json;

use crate::{
    connection::Outcome::Success,
    environment::BenchEnvironment,
    load::Load,
    report::{Targets, format_count, print_row, print_table_header},
    requests::Endpoint,
    shop::{ShopInstance, UNLIMITED_STOCK, wait_until},
    user_actions::measure_duration_ms,
};

/// The concurrent load moves to the next sale when every shopper has an order, so that it outlasts the expiry.
const CONSECUTIVE_SALE_COUNT: usize = 3;

pub async fn run(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    let shop = ShopInstance::start_with_all_shoppers(environment).await?;
    let (ports, hold_count) = ([shop.process.get_port()], environment.options.scale_size(100_000));
    let expiring_sale = shop.create_sale(hold_count, json!({})).await?;
    let hold_requests = Endpoint::Api.build_reservations(&expiring_sale, &environment.tokens[..hold_count]);
    let result_before = Load::new(&ports, &hold_requests).run_expecting_success().await?;
    let mut requests = Vec::new();
    for _ in 0..CONSECUTIVE_SALE_COUNT {
        let sale = shop.create_sale(UNLIMITED_STOCK, json!({})).await?;
        requests.extend(Endpoint::Api.build_reservations(&sale, &environment.tokens));
    }

    // The shop checks no deadline before `sales.due_at`, so updating that column starts the expiry.
    let (sale_id, deadline, is_released) = (&expiring_sale.id, Timestamp::now().as_millisecond(), Cell::new(false));
    shop.execute_sql(&format!("UPDATE orders SET expires_at = {deadline} WHERE sale_id = {sale_id}")).await?;
    let held_query = format!("SELECT held FROM variants WHERE id = {}", expiring_sale.variant_id);
    let held_count = shop.query_count(&held_query).await?;
    ensure!(held_count == hold_count, "{held_count} units are held before the measurement, expected {hold_count}");
    let expiry = measure_duration_ms(async {
        shop.execute_sql(&format!("UPDATE sales SET due_at = {deadline} WHERE id = {sale_id}")).await?;
        wait_until("every hold has expired", async || Ok(shop.query_count(&held_query).await? == 0)).await?;
        is_released.set(true);
        Ok(())
    });
    let load = Load { stop_flag: Some(&is_released), ..Load::new(&ports, &requests) };
    let connections = load.open_connections().await?;
    let (expiry_ms, result_during) = tokio::try_join!(expiry, load.run_on_connections(connections))?;
    shop.reserve_unit(&expiring_sale, &environment.tokens[0]).await?;

    let (title, expiry_seconds) = (format!("{} holds expiring at once", format_count(hold_count)), expiry_ms / 1000.0);
    print_table_header(
        &title,
        &["Load", "Time to release all, s", "Reservations/s", "Reservation p99, ms", "Other responses"],
    );
    for (label, seconds, result) in [
        ("Before the expiry", f64::NAN, result_before),
        ("Another sale, during the expiry", expiry_seconds, result_during),
    ] {
        let other_count = (result.count_all() - result.count(Success)) as f64;
        print_row(label, &[seconds, result.compute_rate(Success), result.compute_latency_ms(Success, 99), other_count]);
    }
    targets.add_maximum(format!("{title}: time to release all"), expiry_seconds, " s", &[10.0]);
    shop.audit_and_stop().await
}
