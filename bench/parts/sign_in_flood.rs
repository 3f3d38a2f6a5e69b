//! The effect of a flood of sign-in requests on the latency of concurrent reservations.

use std::net::Ipv4Addr;

use anyhow::Result;
use serde_json::json;

use crate::{
    connection::Outcome::Success,
    environment::BenchEnvironment,
    load::Load,
    report::{print_row, print_table_header},
    requests::{Endpoint, Request, build_form_post},
    shop::{ShopInstance, UNLIMITED_STOCK},
    smtp_server::SmtpServer,
};

const RESERVATION_RATE: f64 = 500.0;

pub async fn run(environment: &BenchEnvironment) -> Result<()> {
    let (options, smtp_server) = (&environment.options, SmtpServer::start()?);
    let flags = ["--smtp-url", &smtp_server.url, "--trusted-proxies", "127.0.0.1"];
    let shop = ShopInstance::start_binary(environment, &options.binary, 0, &flags).await?;
    // Each request names a different client address, so that the per-address rate limit does not reject it.
    let build_sign_in = |index: usize| {
        let header = format!("X-Forwarded-For: {}\r\n", Ipv4Addr::from_bits((10 << 24) + index as u32));
        build_form_post("/sign-in", &header, &format!("email=newcomer{index}%40example.com"))
    };
    let flood_requests: Vec<Request> = (0..environment.tokens.len()).map(build_sign_in).collect();
    let (ports, max_duration) = ([shop.process.get_port()], options.get_run_duration());

    print_table_header(
        &format!("{RESERVATION_RATE} reservations per second"),
        &["Concurrent load", "Sign-ins/s", "Reservation p50, ms", "Reservation p99, ms"],
    );
    for (label, sign_in_requests) in [("None", &[][..]), ("Sign-in flood", &flood_requests)] {
        let sale = shop.create_sale(UNLIMITED_STOCK, json!({})).await?;
        let requests = Endpoint::Api.build_reservations(&sale, &environment.tokens);
        let reservation_load =
            Load { max_duration, target_rate: Some(RESERVATION_RATE), ..Load::new(&ports, &requests) };
        let sign_in_load = Load { max_duration, ..Load::new(&ports, sign_in_requests) };
        let reservation_connections = reservation_load.open_connections().await?;
        let sign_in_connections = sign_in_load.open_connections().await?;
        let (reservations, sign_ins) = tokio::try_join!(
            reservation_load.run_on_connections(reservation_connections),
            sign_in_load.run_on_connections(sign_in_connections)
        )?;
        reservations.check_outcomes(&[Success])?;
        sign_ins.check_outcomes(&[Success])?;
        shop.verify_order_count(&sale, reservations.count_all()).await?;
        let [p50_ms, p99_ms] = [50, 99].map(|percentile| reservations.compute_latency_ms(Success, percentile));
        print_row(label, &[sign_ins.compute_rate(Success), p50_ms, p99_ms]);
    }
    shop.audit_and_stop().await
}
