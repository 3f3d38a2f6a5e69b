//! `doorbuster demo`: runs the shop with private MySQL and Redis servers and sample sales.

mod samples;

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::Args;
use doorbuster_app::presentation::SaleExt;

use crate::{
    identity::{has_staff, set_owner},
    infra::config::{Config, DatabaseConfig, ShopConfig},
    local_servers::{MySql, Redis, create_private_directory},
    server::{Server, listen_for_shutdown},
};

const OWNER_EMAIL: &str = "owner@example.com";

#[derive(Args)]
pub struct DemoConfig {
    /// Where the demo keeps its data between runs
    #[arg(long, env = "DOORBUSTER_DATA_DIR", default_value = "doorbuster-data")]
    data_dir: PathBuf,

    #[command(flatten)]
    shop: ShopConfig,
}

pub async fn run(DemoConfig { data_dir, shop }: DemoConfig) -> Result<()> {
    let shutdown_signal = listen_for_shutdown()?;
    let (_, password) = create_private_directory(&data_dir.join("owner"))?;
    let lock = File::create(data_dir.join("lock"))?;
    lock.try_lock().ok().with_context(|| {
        format!("another demo is using {}; stop it, or choose another --data-dir", data_dir.display())
    })?;

    eprintln!("Starting MySQL and Redis in {}", data_dir.display());
    let (mysql, redis) = (MySql::start(&data_dir.join("mysql"))?, Redis::start(&data_dir.join("redis"))?);
    let config =
        Config { database: DatabaseConfig { database_url: mysql.url("doorbuster") }, redis_url: redis.url(), shop };
    let server = Server::start(&config, true).await?;
    let (state, site) = (server.state, server.state.site());
    let environment_path = data_dir.join("demo.env");
    let mut file = File::options().create(true).write(true).truncate(true).mode(0o600).open(&environment_path)?;
    let variables = [
        ("DATABASE_URL", config.database.database_url),
        ("REDIS_URL", config.redis_url),
        ("DOORBUSTER_LISTEN", state.address.to_string()),
        // The demo always has an open sale.
        ("DOORBUSTER_REHEARSE_WHILE_SELLING", "true".to_owned()),
    ];
    variables.iter().try_for_each(|(name, value)| writeln!(file, "export {name}='{value}'"))?;

    if !has_staff(&state.database).await? {
        set_owner(&state.database, OWNER_EMAIL, &password).await?;
    }
    eprintln!("Putting out the sample sales");
    let upcoming_sale = samples::create_samples(state).await?;
    println!(
        "\nShop:      {}\nAdmin:     {}\nEmail:     {OWNER_EMAIL}\nPassword:  {password}",
        site.public_url,
        site.url("/admin")
    );
    println!("\nA sale opens in a minute at {}", site.url(&upcoming_sale.path()));
    println!("Ctrl-C stops the shop. Other commands reach it after: source {}", environment_path.display());

    server.run_until(shutdown_signal).await;
    eprintln!("Stopping MySQL and Redis");
    drop((mysql, redis));
    Ok(fs::remove_file(environment_path)?)
}
