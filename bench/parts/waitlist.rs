//! The waitlist: joining it, drawing a million entries, and reading a position.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    connection::Outcome::Success,
    environment::{BenchEnvironment, build_sequence_sql, offset_from_now},
    load::Load,
    report::{Targets, compute_column_medians, compute_median, format_count, print_row, print_table_header},
    requests::{Endpoint, Sale, build_bearer_header, build_request},
    seed_data::build_hash_sql,
    shop::{ShopInstance, UNLIMITED_STOCK, wait_until},
};

/// The number of shoppers who read their position, and therefore the minimum size of a draw.
const READER_COUNT: usize = 1000;
const ENTRIES_PER_UNIT: usize = 100;
/// Two latencies within this ratio are considered equal.
const NOISE_TOLERANCE: f64 = 1.25;

pub async fn run(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    measure_joins(environment, targets).await?;
    measure_draws(environment, targets).await
}

fn build_draw_settings() -> Value {
    json!({ "mode": "draw", "start_time": offset_from_now(3600) })
}

async fn measure_joins(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    let shop = ShopInstance::start_with_all_shoppers(environment).await?;
    let (ports, max_duration) = ([shop.process.get_port()], environment.options.get_short_run_duration());
    let measure_rate = async |endpoint: Endpoint, sale: Sale, table: &str| {
        let requests = match table {
            "orders" => endpoint.build_reservations(&sale, &environment.tokens),
            _ => endpoint.build_waitlist_entries(&sale, &environment.tokens),
        };
        let result = Load { max_duration, ..Load::new(&ports, &requests) }.run_expecting_success().await?;
        let stored_count =
            shop.query_count(&format!("SELECT COUNT(*) FROM {table} WHERE sale_id = {}", sale.id)).await?;
        ensure!(
            stored_count == result.count_all(),
            "{stored_count} {table} are stored, expected {}",
            result.count_all()
        );
        Ok(result.compute_rate(Success))
    };
    let columns = ["Endpoint", "Reservations/s", "Entries/s, before a draw", "Entries/s, ranked waitlist"];
    print_table_header("Joining the waitlist", &columns);
    for endpoint in Endpoint::ALL {
        let mut samples = Vec::new();
        for _ in 0..environment.options.rounds {
            samples.push([
                measure_rate(endpoint, shop.create_sale(UNLIMITED_STOCK, json!({})).await?, "orders").await?,
                measure_rate(endpoint, shop.create_sale(1000, build_draw_settings()).await?, "entries").await?,
                measure_rate(endpoint, shop.create_sale(0, json!({})).await?, "entries").await?,
            ]);
        }
        let rates @ [reservation_rate, draw_rate, waitlist_rate] = compute_column_medians(&samples);
        print_row(endpoint.get_label(), &rates);
        let label = format!("Entries, against reservations: {}", endpoint.get_label());
        targets.add_minimum(label, draw_rate.min(waitlist_rate) / reservation_rate, "x", &[1.0]);
    }
    shop.audit_and_stop().await
}

async fn measure_draws(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    let (shop, options) = (ShopInstance::start_with_all_shoppers(environment).await?, &environment.options);
    let entry_counts @ [min_entry_count, _, max_entry_count] =
        [1000, 30_000, 1_000_000].map(|full_size| options.scale_size(full_size).max(READER_COUNT));
    let (sequence, person) = (build_sequence_sql(max_entry_count), build_hash_sql("n"));
    shop.execute_sql(&format!(
        "SET SESSION sql_log_bin = 0;
         INSERT INTO shoppers (id, account, email, person)
         SELECT n, CONCAT('entrant', n, '@example.com'), CONCAT('entrant', n, '@example.com'), {person}
         FROM {sequence} WHERE n > {}",
        environment.tokens.len()
    ))
    .await?;
    let mut draws = Vec::new();
    for entry_count in entry_counts {
        let sale = seed_draw(&shop, entry_count).await?;
        draws.push((entry_count, open_draw(&shop, &sale, entry_count).await?, sale, Vec::new()));
    }
    let (ports, max_duration) = ([shop.process.get_port()], options.get_short_run_duration());
    for _ in 0..options.rounds {
        for (_, _, sale, read_latencies_ms) in &mut draws {
            let (path, tokens) = (sale.build_waitlist_path(), &environment.tokens[..READER_COUNT]);
            let requests: Vec<_> =
                tokens.iter().map(|token| build_request("GET", &path, &build_bearer_header(token))).collect();
            let load = Load { connection_count: 1, max_duration, ..Load::new(&ports, &requests) };
            read_latencies_ms.push(load.run_expecting_success().await?.compute_latency_ms(Success, 50));
        }
    }

    print_table_header("Draws", &["Entries", "Holds", "Time to rank and hold, s", "Reading a position, ms"]);
    let mut rows = Vec::new();
    for (entry_count, draw_seconds, _, read_latencies_ms) in draws {
        let row = [(entry_count / ENTRIES_PER_UNIT) as f64, draw_seconds, compute_median(read_latencies_ms)];
        print_row(format_count(entry_count), &row);
        rows.push(row);
    }
    let ([_, _, small_draw_read_ms], [_, draw_seconds, large_draw_read_ms]) = (rows[0], rows[2]);
    let [min_entries, max_entries] = [min_entry_count, max_entry_count].map(format_count);
    targets.add_maximum(
        format!("Ranking {max_entries} entries and creating the first holds"),
        draw_seconds,
        " s",
        &[10.0],
    );
    let label = format!("Reading a position among {max_entries} entries, against {min_entries}");
    targets.add_maximum(label, large_draw_read_ms / small_draw_read_ms, "x", &[NOISE_TOLERANCE]);
    shop.audit_and_stop().await
}

/// Creates a draw that has not opened, and inserts `entry_count` entries by SQL.
async fn seed_draw(shop: &ShopInstance<'_>, entry_count: usize) -> Result<Sale> {
    let sale = shop.create_sale(entry_count / ENTRIES_PER_UNIT, build_draw_settings()).await?;
    let (Sale { id, variant_id }, ticket) = (&sale, build_hash_sql("person"));
    shop.execute_sql(&format!(
        "SET SESSION sql_log_bin = 0;
         INSERT INTO entries (sale_id, number, ticket, variant_id, shopper_id, person, quantity, state)
         SELECT {id}, id, {ticket}, {variant_id}, id, person, 1, 'waiting' FROM shoppers WHERE id <= {entry_count};
         UPDATE variants SET waiting = {entry_count} WHERE id = {variant_id};
         UPDATE sales SET entry_count = {entry_count}, stamp = stamp - 1 WHERE id = {id}"
    ))
    .await?;
    Ok(sale)
}

/// Opens the draw and returns the seconds from its start time until every unit is held.
async fn open_draw(shop: &ShopInstance<'_>, sale: &Sale, entry_count: usize) -> Result<f64> {
    let start_time = offset_from_now(2);
    shop.call_api(Method::PATCH, &format!("/sales/{}", sale.id), json!({ "start_time": start_time })).await?;
    let available_query = format!("SELECT available FROM variants WHERE id = {}", sale.variant_id);
    wait_until("every unit of the draw is held", async || Ok(shop.query_count(&available_query).await? == 0)).await?;
    let seconds = Timestamp::now().duration_since(start_time).as_secs_f64();
    shop.verify_order_count(sale, entry_count / ENTRIES_PER_UNIT).await?;
    let draw = shop.call_api(Method::GET, &format!("/sales/{}/draw", sale.id), Value::Null).await?;
    let ticket_count = draw["tickets"].as_array().map_or(0, Vec::len);
    ensure!(ticket_count == entry_count, "the draw lists {ticket_count} tickets, expected {entry_count}");
    Ok(seconds)
}
