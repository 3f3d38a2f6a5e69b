//! A shop with 1,000 stored sales and 1,000,000 stored orders.

use anyhow::{Result, ensure};

use crate::{
    environment::BenchEnvironment,
    report::{Targets, compute_column_medians, format_count, print_row, print_table_header},
    requests::Endpoint,
    seed_data::{SeedData, seed_database},
    shop::ShopInstance,
    throughput::measure_multi_sale_rate,
    user_actions::measure_duration_ms,
};

const CONCURRENT_SALE_COUNT: usize = 100;
const ORDER_LINK: &str = "href=\"/admin/orders/";

pub async fn run(environment: &BenchEnvironment, targets: &mut Targets) -> Result<()> {
    let mut shop = ShopInstance::start_with_all_shoppers(environment).await?;
    let [sale_count, order_count] = [1000, 1_000_000].map(|size| environment.options.scale_size(size));
    eprintln!("Storing {} sales and {} orders", format_count(sale_count), format_count(order_count));
    let seed_data = seed_database(&mut shop, sale_count, order_count).await?;
    shop.sign_in_owner().await?;
    let size_label = format!("{} orders", format_count(order_count));
    measure_searches(&shop, &seed_data, &size_label, targets).await?;
    measure_admin_pages(&shop, &seed_data, &size_label, targets).await?;
    measure_export_and_import(&shop, order_count, targets).await?;
    measure_reservations(&shop, &size_label, targets).await?;
    shop.audit_and_stop().await
}

async fn measure_searches(
    shop: &ShopInstance<'_>,
    seed_data: &SeedData,
    size_label: &str,
    targets: &mut Targets,
) -> Result<()> {
    let shopper_index = shop.environment.tokens.len() / 100;
    let searches = [
        ("An email address", format!("shopper{shopper_index}@example.com"), true),
        ("A prefix of every email address", "shopper".to_owned(), true),
        ("A common given name", seed_data.given_name.to_owned(), true),
        ("A surname", seed_data.surname.to_owned(), true),
        (
            "A common given name, in one sale",
            format!("{}&sale={}", seed_data.given_name, seed_data.large_sale_id),
            true,
        ),
        ("An order id", seed_data.order_id.clone(), true),
        ("A payment reference", seed_data.payment_reference.clone(), true),
        ("A term without a match", "zzyzx".to_owned(), false),
    ];
    print_table_header(&format!("Search among {size_label}"), &["Query", "ms"]);
    let mut max_duration_ms = 0.0_f64;
    for (label, query, expects_match) in searches {
        let path = format!("/admin/orders?q={query}");
        let duration_ms = shop.measure_page_ms(&path).await?;
        let has_match = shop.fetch_page(&path).await?.contains(ORDER_LINK);
        ensure!(has_match == expects_match, "{path}: has_match={has_match}, expected {expects_match}");
        print_row(label, &[duration_ms]);
        max_duration_ms = max_duration_ms.max(duration_ms);
    }
    targets.add_maximum(format!("The slowest search among {size_label}"), max_duration_ms, " ms", &[100.0]);
    Ok(())
}

async fn measure_admin_pages(
    shop: &ShopInstance<'_>,
    seed_data: &SeedData,
    size_label: &str,
    targets: &mut Targets,
) -> Result<()> {
    const PATHS: &str = "/admin /admin?before=2 /admin/sales/new /admin/sales/LARGE /admin/sales/LARGE/live \
        /admin/sales/LARGE/edit /admin/sales/LARGE/preview /admin/sales/LARGE/report /admin/sales/1/report \
        /admin/sales/LARGE/crowd /admin/sales/1/crowd /admin/sales/LARGE/rehearsal /admin/orders /admin/orders?sale=LARGE \
        /admin/orders?before=2-1 /admin/orders?state=shipped /admin/orders?state=refunded \
        /admin/orders?sale=LARGE&state=paid /admin/orders?sale=LARGE&state=refunded /admin/orders/LARGE-1 \
        /admin/attention /admin/blocked /admin/import /admin/tracking /admin/settings /admin/account /admin/team \
        /admin/activity /admin/keys /admin/webhooks";
    let sale_id = seed_data.large_sale_id.to_string();
    print_table_header(&format!("Admin pages with {size_label}, a fifth of them in sale {sale_id}"), &["Page", "ms"]);
    let mut max_duration_ms = 0.0_f64;
    for path in PATHS.replace("LARGE", &sale_id).split_whitespace() {
        let duration_ms = shop.measure_page_ms(path).await?;
        print_row(format!("`{path}`"), &[duration_ms]);
        max_duration_ms = max_duration_ms.max(duration_ms);
    }
    targets.add_maximum(format!("The slowest admin page with {size_label}"), max_duration_ms, " ms", &[200.0]);
    Ok(())
}

async fn measure_export_and_import(shop: &ShopInstance<'_>, order_count: usize, targets: &mut Targets) -> Result<()> {
    let (initial_mb, variant_count) = (shop.process.read_memory_mb()?, shop.environment.options.scale_size(10_000));
    let export = measure_duration_ms(async {
        let line_count = shop.download_export("orders.csv").await?;
        ensure!(line_count == order_count + 1, "the export of {order_count} orders has {line_count} lines");
        Ok(())
    });
    let (export_ms, peak_mb) = shop.process.track_peak_memory_mb(export).await?;
    let (added_mb, import_ms) = ((peak_mb - initial_mb).max(0.0), shop.measure_import_ms(variant_count).await?);
    let export_label = format!("Exporting {} orders to CSV", format_count(order_count));
    let import_label = format!("Importing {} variants", format_count(variant_count));
    print_table_header("Export and import", &["Action", "Seconds", "Memory added, MB"]);
    print_row(&export_label, &[export_ms / 1000.0, added_mb]);
    print_row(&import_label, &[import_ms / 1000.0, f64::NAN]);
    targets.add_maximum(format!("{export_label}: memory added"), added_mb, " MB", &[50.0]);
    targets.add_maximum(import_label, import_ms / 1000.0, " s", &[5.0]);
    Ok(())
}

async fn measure_reservations(seeded_shop: &ShopInstance<'_>, size_label: &str, targets: &mut Targets) -> Result<()> {
    let (environment, mut samples_by_endpoint) = (seeded_shop.environment, [Vec::new(), Vec::new()]);
    for _ in 0..environment.options.rounds {
        for (endpoint, samples) in Endpoint::ALL.into_iter().zip(&mut samples_by_endpoint) {
            // A reservation reads no shopper row, so the empty shops need none.
            let empty_shops = [ShopInstance::start(environment, 0).await?, ShopInstance::start(environment, 0).await?];
            let cases = [
                (&empty_shops[0], 1),
                (&empty_shops[1], CONCURRENT_SALE_COUNT),
                (seeded_shop, 1),
                (seeded_shop, CONCURRENT_SALE_COUNT),
            ];
            let mut rates = [0.0; 4];
            for ((shop, sale_count), rate) in cases.into_iter().zip(&mut rates) {
                *rate = measure_multi_sale_rate(shop, &[shop.process.get_port()], endpoint, sale_count).await?;
            }
            samples.push(rates);
            for shop in empty_shops {
                shop.audit_and_stop().await?;
            }
        }
    }
    let case_labels = [
        format!("Over {CONCURRENT_SALE_COUNT} sales"),
        format!("With {size_label} stored"),
        format!("Over {CONCURRENT_SALE_COUNT} sales, with {size_label} stored"),
    ];
    let columns = ["Endpoint", "One sale in an empty shop", &case_labels[0], &case_labels[1], &case_labels[2]];
    print_table_header("Reservations per second", &columns);
    for (endpoint, samples) in Endpoint::ALL.into_iter().zip(&samples_by_endpoint) {
        let rates = compute_column_medians(samples);
        print_row(endpoint.get_label(), &rates);
        for (case_label, rate) in case_labels.iter().zip(&rates[1..]) {
            let label = format!("{case_label}, against one sale in an empty shop: {}", endpoint.get_label());
            targets.add_minimum(label, rate / rates[0] * 100.0, "%", &[70.0, 90.0]);
        }
    }
    Ok(())
}
