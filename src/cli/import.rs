//! `doorbuster import`

use std::{fs::File, io::Read, path::PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use doorbuster_app::presentation::TimeZoneExt;
use doorbuster_domain::{amounts::format_count, time::Timestamp};

use crate::{
    catalog::json::SaleJson,
    identity::Operator,
    infra::{config::DatabaseConfig, database::Database, error::Error},
    spreadsheets::{
        import::{Defaults, import_sales, preview_sales},
        sheet::read::MAX_FILE_BYTES,
    },
};

#[derive(Args)]
pub struct Arguments {
    /// This shop's own export, a goods table, or products from Shopify or WooCommerce
    file: PathBuf,
    #[command(flatten)]
    defaults: Defaults,
    /// Show what would be made, and make nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the new sales as a JSON array
    #[arg(long)]
    json: bool,
    /// The shop's MySQL, which a dry run can do without
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, required_unless_present = "dry_run")]
    database_url: Option<String>,
}

pub async fn run(Arguments { file, defaults, dry_run, json, database_url }: Arguments) -> Result<()> {
    let mut bytes = Vec::new();
    File::open(&file)
        .and_then(|reader| reader.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", file.display()))?;
    let result = match database_url {
        Some(database_url) => {
            let database = Database::open(&DatabaseConfig { database_url }).await?;
            import_sales(&database, &Operator::console(), bytes.into(), defaults, dry_run).await
        }
        None => preview_sales(bytes.into(), defaults).await,
    };
    let imported = match result {
        Err(Error::Invalid(errors)) => bail!(
            "nothing was imported.\n{}",
            errors.into_iter().map(|error| error.message).collect::<Vec<_>>().join("\n")
        ),
        result => result?,
    };
    imported.notes.iter().for_each(|note| eprintln!("{note}"));
    if json {
        // A draft's state does not depend on the time.
        let sales: Vec<SaleJson> = imported.sales.iter().map(|sale| SaleJson::new(sale, Timestamp(0))).collect();
        println!("{}", serde_json::to_string_pretty(&sales)?);
        return Ok(());
    }
    for sale in &imported.sales {
        let start_time = sale.listing.time_zone.format_localized(sale.terms.window.start_time);
        println!(
            "{}: variants {}, stock {}, opens {start_time}",
            sale.listing.name,
            sale.variants.len(),
            format_count(sale.stock().total().0)
        );
    }
    println!("{}: {}", if dry_run { "Drafts that would be made" } else { "Drafts made" }, imported.sales.len());
    Ok(())
}
