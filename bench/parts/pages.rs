//! Public pages: their transfer size, their throughput, and the cost of live updates.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use reqwest::{Response, header::ACCEPT_ENCODING};
use serde_json::json;
use tokio::{
    task::unconstrained,
    time::{sleep, timeout},
};

use crate::{
    connection::{Connection, Outcome::Success},
    designs::{ServerConfig, StaticResponse},
    environment::BenchEnvironment,
    load::Load,
    report::{Targets, compute_median, format_count, print_row, print_table_header},
    requests::{Sale, build_request},
    shop::ShopInstance,
    user_actions::{measure_duration_ms, select_attributes},
};

const OTHER_SALE_COUNT: usize = 19;
const UPDATE_COUNT: usize = 9;
/// Not a multiple of the shop's timer and cache intervals, so that the updates arrive at different phases of them.
const UPDATE_INTERVAL: Duration = Duration::from_millis(137);
const EVENT_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn run(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    let mut shop = ShopInstance::start(environment, UPDATE_COUNT).await?;
    for number in 1..=OTHER_SALE_COUNT {
        shop.create_sale(100, json!({ "name": format!("Drop {number}") })).await?;
    }
    let sale = create_goods_sale(&shop).await?;

    measure_first_load(&shop, &sale, targets).await?;
    print_table_header(
        "Pages per second",
        &["Page", "Doorbuster", "Static handler with the same response", "Ratio, %"],
    );
    for (label, path) in [("Goods page", format!("/sales/{}", sale.id).as_str()), ("Home page", "/")] {
        let [shop_rate, static_rate] = measure_page_rates(&shop, path).await?;
        let percentage = shop_rate / static_rate * 100.0;
        print_row(label, &[shop_rate, static_rate, percentage]);
        targets.add_minimum(format!("{label}, against a static handler"), percentage, "%", &[70.0, 90.0]);
    }
    shop.process = shop.start_process(&[]).await?;
    measure_live_pages(&shop, &sale, targets).await?;
    shop.audit_and_stop().await
}

/// Creates a sale with a typical goods page: eight variants and a description.
pub async fn create_goods_sale(shop: &ShopInstance<'_>) -> Result<Sale> {
    let variants: Vec<_> =
        (38..46).map(|size| json!({ "name": size.to_string(), "price": 8900, "stock": 50 })).collect();
    let description = "A light shoe for **long days** on rough ground.\n\n".repeat(10);
    shop.create_sale(0, json!({ "variants": variants, "description": description })).await
}

async fn fetch_encoded(shop: &ShopInstance<'_>, path: &str, encodings: &str) -> Result<Response> {
    Ok(shop.client.get(shop.build_url(path)).header(ACCEPT_ENCODING, encodings).send().await?.error_for_status()?)
}

/// Measures the compressed size of the goods page and of every file that its `link` and `script` elements reference.
pub async fn measure_first_load(shop: &ShopInstance<'_>, sale: &Sale, targets: &mut Targets) -> Result<()> {
    let page_path = format!("/sales/{}", sale.id);
    let html = shop.fetch_page(&page_path).await?;
    let mut paths = BTreeSet::from([page_path]);
    paths.extend(select_attributes(&html, "link[href^='/']", "href")?);
    paths.extend(select_attributes(&html, "script[src]", "src")?);
    ensure!(paths.iter().any(|path| path.contains(".wasm")), "the goods page references no WASM file, only {paths:?}");
    print_table_header("First load of a goods page, without images", &["Encoding", "Files", "KB"]);
    for encoding in ["br", "gzip"] {
        let mut kilobytes = 0.0;
        for path in &paths {
            kilobytes += fetch_encoded(shop, path, encoding).await?.bytes().await?.len() as f64 / 1000.0;
        }
        print_row(encoding, &[paths.len() as f64, kilobytes]);
        targets.add_maximum(format!("First load of a goods page: {encoding}"), kilobytes, " KB", &[150.0]);
    }
    Ok(())
}

/// Returns the responses per second of Doorbuster, and of a static handler that returns the same response.
async fn measure_page_rates(shop: &ShopInstance<'_>, path: &str) -> Result<[f64; 2]> {
    let (options, requests) =
        (&shop.environment.options, [build_request("GET", path, "Accept-Language: en-GB,en;q=0.9\r\n")]);
    let response = StaticResponse::copy_from(fetch_encoded(shop, path, "gzip, br").await?).await?;
    let static_server = ServerConfig::Static(response).start_process(shop.environment)?;
    let (mut rates_by_server, max_duration) = ([Vec::new(), Vec::new()], options.get_short_run_duration());
    for _ in 0..options.rounds {
        for (process, rates) in [&shop.process, &static_server].into_iter().zip(&mut rates_by_server) {
            let ports = [process.get_port()];
            let load = Load { repeat: true, max_duration, ..Load::new(&ports, &requests) };
            rates.push(load.run_expecting_success().await?.compute_rate(Success));
        }
    }
    Ok(rates_by_server.map(compute_median))
}

async fn measure_live_pages(shop: &ShopInstance<'_>, sale: &Sale, targets: &mut Targets) -> Result<()> {
    let options = &shop.environment.options;
    shop.fetch_page("/").await?;
    shop.fetch_page(&format!("/sales/{}", sale.id)).await?;
    sleep(options.get_run_duration()).await;
    let (idle_mb, page_count) = (shop.process.read_memory_mb()?, options.scale_size(10_000));

    let (mut connections, subscription) = (Vec::new(), build_request("GET", &format!("/sales/{}/live", sale.id), ""));
    for _ in 0..page_count {
        let mut connection = Connection::open(shop.process.get_port()).await?;
        connection.write_request(&subscription).await?;
        connections.push(connection);
    }
    let initial_events = wait_for_events(&mut connections, "}\n\n").await;
    initial_events.context("a live page received no initial event; the open-file limit may be too low")?;
    let updates = async {
        let mut latencies_ms = Vec::new();
        for (held_count, token) in (1..=UPDATE_COUNT).zip(&shop.environment.tokens) {
            sleep(UPDATE_INTERVAL * held_count as u32 / 2).await;
            let update = async {
                shop.reserve_unit(sale, token).await?;
                wait_for_events(&mut connections, &format!("\"held\":{held_count},")).await
            };
            latencies_ms.push(measure_duration_ms(update).await?);
        }
        Ok(latencies_ms)
    };
    let (latencies_ms, live_mb) = shop.process.track_peak_memory_mb(updates).await?;
    let max_latency_ms = latencies_ms.iter().copied().fold(0.0, f64::max);

    let label = format!("{} open live pages", format_count(page_count));
    let columns = ["State", "Memory, MB", "From a reservation until every page has it, ms", "Maximum, ms"];
    print_table_header("Memory and live pages", &columns);
    print_row("Idle", &[idle_mb, f64::NAN, f64::NAN]);
    print_row(&label, &[live_mb, compute_median(latencies_ms), max_latency_ms]);
    targets.add_maximum("Idle memory", idle_mb, " MB", &[60.0, 30.0]);
    targets.add_maximum(format!("{label}: memory"), live_mb, " MB", &[300.0, 150.0]);
    targets.add_maximum(format!("{label}: maximum update latency"), max_latency_ms, " ms", &[1000.0]);
    Ok(())
}

/// Waits until every connection has received `expected_text`.
async fn wait_for_events(connections: &mut [Connection], expected_text: &str) -> Result<()> {
    let reads = connections.iter_mut().map(|connection| connection.read_until(expected_text));
    timeout(EVENT_TIMEOUT, unconstrained(try_join_all(reads))).await?.map(drop)
}
