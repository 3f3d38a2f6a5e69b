//! The latency of one reservation on an idle shop, which is the overhead of batching with a batch size of one.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::{
    connection::{Connection, Outcome::Success},
    environment::BenchEnvironment,
    load::LoadResult,
    options::Design,
    report::{Targets, print_row, print_table_header},
    shop::ShopInstance,
};

/// The first design is the reference.
const DESIGNS: [Design; 3] = [Design::LuaInsert, Design::Function, Design::Api];
const REQUEST_INTERVAL: Duration = Duration::from_millis(90);
const WARM_UP_COUNT: usize = 3;

pub async fn run(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    let shop = ShopInstance::start_with_all_shoppers(environment).await?;
    let reservation_count = WARM_UP_COUNT + environment.options.scale_size(50);
    let reference_process = Design::LuaInsert.start_process(&shop).await?;
    let mut clients = Vec::new();
    for design in DESIGNS {
        let process = if design.is_doorbuster() { &shop.process } else { &reference_process };
        let sale = design.create_sale(&shop, reservation_count).await?;
        clients.push((design, sale, Connection::open(process.get_port()).await?, LoadResult::default()));
    }
    for (index, token) in environment.tokens.chunks(1).take(reservation_count).enumerate() {
        for (design, sale, connection, result) in &mut clients {
            let request = design.get_endpoint().build_reservations(sale, token).concat();
            tokio::time::sleep(REQUEST_INTERVAL).await;
            let send_time = Instant::now();
            let outcome = connection.send_request(&request).await?;
            ensure!(
                outcome == Success,
                "{} did not reserve: {}",
                design.get_label(),
                connection.format_last_response()
            );
            if index >= WARM_UP_COUNT {
                result.record(Success, send_time.elapsed());
            }
        }
    }

    print_table_header("One reservation on an idle shop", &["Design", "p50, ms", "p90, ms"]);
    let reference_ms = clients[0].3.compute_latency_ms(Success, 50);
    for (design, sale, _, result) in &clients {
        design.verify_order_count(&shop, sale, reservation_count).await?;
        let [p50_ms, p90_ms] = [50, 90].map(|percentile| result.compute_latency_ms(Success, percentile));
        print_row(design.get_label(), &[p50_ms, p90_ms]);
        if design.is_doorbuster() {
            let label = format!("Idle latency, against Lua then INSERT: {}", design.get_endpoint().get_label());
            targets.add_maximum(label, p50_ms / reference_ms, "x", &[1.5, 1.0]);
        }
    }
    drop(reference_process);
    shop.audit_and_stop().await
}
