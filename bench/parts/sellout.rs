//! A typical flash sale: a hundred shoppers per unit of stock.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    connection::Outcome::{Rejected, Success},
    environment::BenchEnvironment,
    load::Load,
    report::{compute_column_medians, format_count, print_row, print_table_header},
    requests::Endpoint,
    shop::ShopInstance,
};

pub async fn run(environment: &BenchEnvironment) -> Result<()> {
    let (shop, options) = (ShopInstance::start_with_all_shoppers(environment).await?, &environment.options);
    let (shopper_count, stock) = (options.scale_size(100_000), options.scale_size(1000));
    let mut samples_by_endpoint = [Vec::new(), Vec::new()];
    for _ in 0..options.rounds {
        for (endpoint, samples) in Endpoint::ALL.into_iter().zip(&mut samples_by_endpoint) {
            let sale = shop.create_sale(stock, json!({})).await?;
            let requests = endpoint.build_reservations(&sale, &environment.tokens[..shopper_count]);
            let result = Load::new(&[shop.process.get_port()], &requests).run().await?;
            result.check_outcomes(&[Success, Rejected])?;
            let (confirmed_count, stored_count) = (result.count(Success), shop.count_orders(&sale).await?);
            ensure!(
                confirmed_count == stock && stored_count == stock,
                "{confirmed_count} reservations were confirmed and {stored_count} stored, expected {stock}"
            );
            let rejected_count = result.count(Rejected);
            samples.push([
                result.elapsed.as_secs_f64(),
                confirmed_count as f64,
                stored_count as f64,
                rejected_count as f64,
            ]);
        }
    }
    let title = format!("{} shoppers competing for {} units", format_count(shopper_count), format_count(stock));
    print_table_header(&title, &["Endpoint", "Time to the last response, s", "Confirmed", "Stored", "Rejected"]);
    for (endpoint, samples) in Endpoint::ALL.into_iter().zip(&samples_by_endpoint) {
        print_row(endpoint.get_label(), &compute_column_medians(samples));
    }
    shop.audit_and_stop().await
}
