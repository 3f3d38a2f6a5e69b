//! The invariants that each design violates with two processes, and when Redis is killed during a sale.

use anyhow::{Context, Result, ensure};

use crate::{
    connection::Outcome::{Busy, Rejected, Success},
    environment::BenchEnvironment,
    load::Load,
    options::Design,
    process::Process,
    report::{format_count, print_row, print_table_header},
    shop::ShopInstance,
};

const SHOPPERS_PER_UNIT: usize = 5;

#[derive(Default)]
struct Violations {
    /// Confirmed reservations in excess of the stock.
    oversold: usize,
    unsold: usize,
    /// Confirmed reservations without a stored order.
    lost: usize,
}

pub async fn run(environment: &BenchEnvironment) -> Result<()> {
    let (mut shop, options) = (ShopInstance::start_with_all_shoppers(environment).await?, &environment.options);
    let stock = options.scale_size(200).clamp(20, environment.tokens.len() / SHOPPERS_PER_UNIT);
    let total_stock = format_count(stock * usize::from(options.rounds));
    print_table_header(
        &format!("Two processes, {SHOPPERS_PER_UNIT} shoppers per unit, {total_stock} units in sales of {stock}"),
        &["Design", "Oversold", "Unsold", "Redis killed: oversold", "unsold", "lost"],
    );
    for design in options.list_designs().into_iter().filter(|design| *design != Design::NoOp) {
        let processes = [design.start_process(&shop).await?, design.start_process(&shop).await?];
        let (ports, label) = (processes.each_ref().map(Process::get_port), design.get_label());
        let (mut without_fault, mut with_fault) = (Violations::default(), Violations::default());
        for _ in 0..options.rounds {
            run_sale(&mut shop, design, ports, stock, false, &mut without_fault).await.context(label)?;
            run_sale(&mut shop, design, ports, stock, true, &mut with_fault).await.context(label)?;
        }
        let counts =
            [without_fault.oversold, without_fault.unsold, with_fault.oversold, with_fault.unsold, with_fault.lost];
        print_row(label, &counts.map(|count| count as f64));
        ensure!(without_fault.lost == 0, "{label} lost {} orders without a fault", without_fault.lost);
        ensure!(!design.is_doorbuster() || counts == [0; 5], "{label} has violations: {counts:?}");
    }
    shop.audit_and_stop().await
}

async fn run_sale(
    shop: &mut ShopInstance<'_>,
    design: Design,
    ports: [u16; 2],
    stock: usize,
    should_kill_redis: bool,
    violations: &mut Violations,
) -> Result<()> {
    for port in ports.into_iter().filter(|_| design.is_doorbuster()) {
        shop.wait_until_ready(port).await?;
    }
    let sale = design.create_sale(shop, stock).await?;
    let requests =
        design.get_endpoint().build_reservations(&sale, &shop.environment.tokens[..stock * SHOPPERS_PER_UNIT]);
    let (requests_before, requests_after) = requests.split_at(if should_kill_redis { stock / 2 } else { 0 });
    // By default Redis saves a snapshot at most once per minute, so the latest one predates the opening.
    redis::cmd("SAVE").exec_async(&mut shop.connect_redis().await?).await?;
    let result_before = Load::new(&ports, requests_before).run().await?.require_outcomes(&[Success, Rejected])?;
    if should_kill_redis {
        shop.crash_redis().await?;
    }
    let result_after = Load::new(&ports, requests_after).run().await?.require_outcomes(&[Success, Rejected, Busy])?;
    let confirmed_count = result_before.count(Success) + result_after.count(Success);
    violations.oversold += confirmed_count.saturating_sub(stock);
    violations.unsold += stock.saturating_sub(confirmed_count);
    violations.lost += confirmed_count.saturating_sub(design.count_orders(shop, &sale).await?);
    Ok(())
}
