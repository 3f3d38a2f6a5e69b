//! The response times of other shopper and staff actions, at a typical data size and at ten times that.

use std::time::Instant;

use anyhow::{Context, Result};
use reqwest::{Method, StatusCode};
use serde_json::json;

use crate::{
    environment::BenchEnvironment,
    load::Load,
    report::{compute_median, format_count, print_row, print_table_header},
    requests::Endpoint,
    seed_data::seed_database,
    shop::ShopInstance,
    smtp_server::{SignInCodes, SmtpServer},
    user_actions::{fetch_text, measure_duration_ms, select_attributes},
};

/// Each shopper action is timed for this many shoppers.
const SAMPLE_COUNT: usize = 15;

struct DataSize {
    sales: usize,
    orders: usize,
    shoppers: usize,
    waitlist_entries: usize,
    imported_variants: usize,
}

struct ActionTimings {
    label: &'static str,
    /// Whether the action's work is proportional to the data size.
    is_linear: bool,
    durations_ms: Vec<f64>,
}

#[derive(Default)]
struct Timings(Vec<ActionTimings>);

impl Timings {
    fn record(&mut self, label: &'static str, is_linear: bool, duration_ms: f64) {
        match self.0.iter_mut().find(|action| action.label == label) {
            Some(action) => action.durations_ms.push(duration_ms),
            None => self.0.push(ActionTimings { label, is_linear, durations_ms: vec![duration_ms] }),
        }
    }

    /// Times an action whose work does not depend on the data size.
    async fn time_action<T>(&mut self, label: &'static str, action: impl Future<Output = Result<T>>) -> Result<()> {
        measure_duration_ms(action).await.context(label).map(|duration_ms| self.record(label, false, duration_ms))
    }
}

pub async fn run(environment: &BenchEnvironment) -> Result<()> {
    let [typical_size, large_size] = [1, 10].map(|factor| {
        let [sales, orders, shoppers, waitlist_entries, imported_variants] =
            [50, 20_000, 10_000, 5000, 1000].map(|size| factor * environment.options.scale_size(size));
        DataSize { sales, orders, shoppers, waitlist_entries, imported_variants }
    });
    let Timings(typical_timings) = measure_actions(environment, &typical_size).await?;
    let Timings(large_timings) = measure_actions(environment, &large_size).await?;
    print_table_header(
        "Response times",
        &["Action", "Typical size, ms", "Ten times that, ms", "Time ratio", "Work ratio"],
    );
    for (typical, large) in typical_timings.into_iter().zip(large_timings) {
        let (typical_ms, large_ms) = (compute_median(typical.durations_ms), compute_median(large.durations_ms));
        print_row(
            typical.label,
            &[typical_ms, large_ms, large_ms / typical_ms, if typical.is_linear { 10.0 } else { 1.0 }],
        );
    }
    let DataSize { sales, orders, shoppers, waitlist_entries, imported_variants } = typical_size;
    let [sales, orders, shoppers, waitlist_entries, imported_variants] =
        [sales, orders, shoppers, waitlist_entries, imported_variants].map(format_count);
    println!(
        "\nThe typical size is {sales} sales, {orders} orders, {shoppers} shoppers, {waitlist_entries} waitlist entries \
         and an import file of {imported_variants} variants."
    );
    Ok(())
}

async fn measure_actions(environment: &BenchEnvironment, size: &DataSize) -> Result<Timings> {
    let mut shop = ShopInstance::start(environment, size.shoppers + SAMPLE_COUNT).await?;
    let (mut timings, (smtp_server, mut codes)) = (Timings::default(), SmtpServer::start_with_code_extraction()?);
    let seed_data = seed_database(&mut shop, size.sales, size.orders).await?;
    for _ in 0..environment.options.rounds {
        let start_time = Instant::now();
        let process = shop.start_process(&["--smtp-url", &smtp_server.url]).await?;
        timings.record("Startup, until ready", false, start_time.elapsed().as_secs_f64() * 1000.0);
        shop.process = process;
    }
    shop.sign_in_owner().await?;
    let sale_id = seed_data.large_sale_id;
    for (label, is_linear, path) in [
        ("Admin: sales", false, "/admin".to_owned()),
        ("Admin: one sale", false, format!("/admin/sales/{sale_id}")),
        ("Admin: shoppers with shared risk signals", true, format!("/admin/sales/{sale_id}/crowd")),
        ("Admin: orders", false, "/admin/orders".to_owned()),
        ("Admin: orders in a rare state", false, "/admin/orders?state=refunded".to_owned()),
        ("Admin: search", false, format!("/admin/orders?q={}", seed_data.payment_reference)),
    ] {
        for _ in 0..SAMPLE_COUNT / 3 {
            timings.record(label, is_linear, measure_duration_ms(shop.fetch_page(&path)).await?);
        }
    }
    for (label, file_name) in [("Export to CSV", "orders.csv"), ("Export to xlsx", "orders.xlsx")] {
        timings.record(label, true, measure_duration_ms(shop.download_export(file_name)).await?);
    }
    timings.record("Import", true, shop.measure_import_ms(size.imported_variants).await?);
    timings.record("Audit", true, measure_duration_ms(async { shop.run_command(&["audit"]) }).await?);
    for index in 0..SAMPLE_COUNT {
        timings.time_action("Sign-in: form, email and code", sign_in_shopper(&shop, &mut codes, index)).await?;
    }
    measure_checkout(&shop, &mut timings).await?;
    measure_waitlist(&shop, size.waitlist_entries, &mut timings).await?;
    shop.audit_and_stop().await.map(|()| timings)
}

async fn sign_in_shopper(shop: &ShopInstance<'_>, codes: &mut SignInCodes, index: usize) -> Result<String> {
    let request =
        shop.client.post(shop.build_url("/sign-in")).form(&[("email", format!("newcomer{index}@example.com"))]);
    let challenge = select_attributes(&fetch_text(request, StatusCode::OK).await?, "[name=challenge]", "value")?.pop();
    let challenge = challenge.context("the code form has no `challenge` field")?;
    let form = [("challenge", challenge), ("code", codes.receive_code().await?)];
    fetch_text(shop.client.post(shop.build_url("/sign-in/code")).form(&form), StatusCode::SEE_OTHER).await
}

async fn measure_checkout(shop: &ShopInstance<'_>, timings: &mut Timings) -> Result<()> {
    let sale = shop.create_payable_sale().await?;
    for token in &shop.environment.tokens[..SAMPLE_COUNT] {
        let order_id = shop.reserve_unit(&sale, token).await?;
        timings.time_action("Checkout page", shop.fetch_shopper_page(&format!("/orders/{order_id}"), token)).await?;
        timings.time_action("Payment", shop.pay_order(&order_id, token)).await?;
        timings.time_action("Order list", shop.fetch_shopper_page("/orders", token)).await?;
    }
    Ok(())
}

async fn measure_waitlist(shop: &ShopInstance<'_>, entry_count: usize, timings: &mut Timings) -> Result<()> {
    let sale = shop.create_sale(0, json!({})).await?;
    let (waiting_tokens, remaining_tokens) = shop.environment.tokens.split_at(entry_count);
    let entry_requests = Endpoint::Api.build_waitlist_entries(&sale, waiting_tokens);
    Load::new(&[shop.process.get_port()], &entry_requests).run_expecting_success().await?;
    let (url, body) = (shop.build_url(&sale.build_waitlist_path()), json!({ "variant_id": sale.variant_id }));
    for token in &remaining_tokens[..SAMPLE_COUNT] {
        let build_request = |method: Method| shop.client.request(method, &url).bearer_auth(token);
        let join_request = build_request(Method::POST).json(&body);
        timings.time_action("Joining a waitlist", fetch_text(join_request, StatusCode::CREATED)).await?;
        timings
            .time_action("Reading the last position", fetch_text(build_request(Method::GET), StatusCode::OK))
            .await?;
        timings.time_action("Leaving a waitlist", fetch_text(build_request(Method::DELETE), StatusCode::OK)).await?;
    }
    Ok(())
}
