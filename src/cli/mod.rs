//! The command-line interface.

mod import;
mod load_test;

use std::{
    io::{IsTerminal, stderr},
    process::ExitCode,
};

use anyhow::Result;
use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::{
    demo::{self, DemoConfig},
    identity::{Operator, api_keys::create_api_key, set_owner},
    infra::{
        config::{Config, DatabaseConfig},
        database::Database,
        secret::generate_token,
    },
    operations::audit::run_audit,
    server::{Server, listen_for_shutdown, open_command_state},
};

#[derive(Parser)]
#[command(name = "doorbuster", version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Write the log as one JSON object a line
    #[arg(long, global = true, env = "DOORBUSTER_LOG_JSON")]
    log_json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Start a private MySQL and Redis, and a shop with sample sales
    Demo(DemoConfig),
    /// Run the shop on your own MySQL and Redis
    Serve(Config),
    /// Manage keys for the JSON API
    #[command(subcommand)]
    ApiKey(ApiKeyCommand),
    /// Manage the shop's owners
    #[command(subcommand)]
    Owner(OwnerCommand),
    /// Check the promises against the database; exits 1 if one is broken
    Audit(DatabaseConfig),
    /// Make draft sales from a CSV or xlsx file
    Import(import::Arguments),
    /// Send a simulated crowd at a throwaway sale, and report what the shop can take
    Rehearse(load_test::Arguments),
    /// Check that the shop is ready for its next sale; exits 1 if something needs a fix
    Doctor(Config),
}

#[derive(Subcommand)]
enum ApiKeyCommand {
    /// Print a new full-access key
    Create {
        /// What the key is for
        name: String,
        #[command(flatten)]
        database: DatabaseConfig,
    },
}

#[derive(Subcommand)]
enum OwnerCommand {
    /// Make an owner, or give one a new password and turn their authenticator off
    Create {
        email: String,
        /// [default: a random one, which is printed]
        #[arg(long, env = "DOORBUSTER_OWNER_PASSWORD", hide_env_values = true)]
        password: Option<String>,
        #[command(flatten)]
        database: DatabaseConfig,
    },
}

impl Cli {
    pub async fn run(self) -> Result<ExitCode> {
        let filter =
            EnvFilter::try_from_env("DOORBUSTER_LOG").unwrap_or_else(|_| "warn,sqlx=error,doorbuster=info".into());
        let subscriber = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
        if self.log_json {
            subscriber.json().init()
        } else {
            subscriber.with_ansi(stderr().is_terminal()).init()
        }
        match self.command {
            Command::Demo(config) => demo::run(config).await?,
            Command::Serve(config) => serve(config).await?,
            Command::ApiKey(ApiKeyCommand::Create { name, database }) => {
                let database = Database::open(&database).await?;
                let is_read_only = false;
                println!("{}", create_api_key(&database, &Operator::console(), &name, is_read_only).await?);
            }
            Command::Owner(OwnerCommand::Create { email, password, database }) => {
                create_owner(&Database::open(&database).await?, &email, password).await?;
            }
            Command::Audit(database) => {
                let report = run_audit(&Database::open(&database).await?, None).await?;
                print!("{report}");
                return Ok(to_exit_code(report.violations.is_empty()));
            }
            Command::Import(arguments) => import::run(arguments).await?,
            Command::Rehearse(arguments) => return load_test::run(arguments).await.map(to_exit_code),
            Command::Doctor(config) => return run_doctor(config).await.map(to_exit_code),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn to_exit_code(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn create_owner(database: &Database, email: &str, password: Option<String>) -> Result<()> {
    let generated_password = generate_token();
    set_owner(database, email, password.as_ref().unwrap_or(&generated_password)).await?;
    eprintln!("{email} can now sign in at /admin.");
    if password.is_none() {
        eprintln!("The password is:");
        println!("{generated_password}");
    }
    Ok(())
}

async fn serve(config: Config) -> Result<()> {
    let shutdown_signal = listen_for_shutdown()?;
    let server = Server::start(&config, false).await?;
    println!("Listening on http://{}", server.state.address);
    if let Some(link) = server.state.staff.create_first_owner_link().await? {
        println!("This shop has no owner yet. Make one at {link}");
    }
    server.run_until(shutdown_signal).await;
    Ok(())
}

/// Prints the readiness checks, and returns whether all passed.
async fn run_doctor(config: Config) -> Result<bool> {
    let state = open_command_state(&config).await?;
    state.mailer.probe().await;
    let sale = state.catalog.find_next_sale().await?;
    let checks = state.readiness.run_checks(sale.as_ref()).await?;
    sale.iter().for_each(|sale| println!("For “{}”:", sale.listing.name));
    for check in &checks {
        println!("{:<4} {}: {}", if check.fix.is_some() { "FIX" } else { "ok" }, check.subject, check.finding);
        check.fix.iter().for_each(|fix| println!("     {fix}"));
    }
    Ok(checks.iter().all(|check| check.fix.is_none()))
}
