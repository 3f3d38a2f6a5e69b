//! Configuration, from flags and the environment.

use std::net::SocketAddr;

use clap::Args;
use ipnet::IpNet;
use lettre::message::Mailbox;
use url::Url;

#[derive(Args, Clone)]
pub struct DatabaseConfig {
    /// MySQL or MariaDB, as mysql://USER:PASSWORD@HOST:3306/DATABASE
    #[arg(long, env = "DATABASE_URL", hide_env_values = true)]
    pub database_url: String,
}

#[derive(Args, Clone)]
pub struct ShopConfig {
    /// The address and port to serve on
    #[arg(long, env = "DOORBUSTER_LISTEN", default_value = "127.0.0.1:3000")]
    pub listen: SocketAddr,

    /// Where shoppers reach the shop, such as https://shop.example.com [default: the listening address]
    #[arg(long, env = "DOORBUSTER_PUBLIC_URL", value_parser = parse_origin)]
    pub public_url: Option<String>,

    /// The mail server: smtps://USER:PASSWORD@HOST, smtp://USER:PASSWORD@HOST:587?tls=required or smtp://HOST:25
    #[arg(long, env = "DOORBUSTER_SMTP_URL", hide_env_values = true)]
    pub smtp_url: Option<String>,

    /// The sender of mail [default: shop@ the public address's host]
    #[arg(long, env = "DOORBUSTER_MAIL_FROM")]
    pub mail_from: Option<Mailbox>,

    /// Signs shoppers' tokens; at least 32 characters [default: made at the first start and kept in MySQL]
    #[arg(long, env = "DOORBUSTER_SECRET", hide_env_values = true)]
    pub secret: Option<String>,

    /// Proxies whose X-Forwarded-For is believed, such as 127.0.0.1,10.0.0.0/8
    #[arg(long, env = "DOORBUSTER_TRUSTED_PROXIES", value_delimiter = ',', value_parser = parse_network)]
    pub trusted_proxies: Vec<IpNet>,

    /// Turns on payment through Stripe Checkout
    #[arg(long, env = "DOORBUSTER_STRIPE_SECRET_KEY", hide_env_values = true)]
    pub stripe_secret_key: Option<String>,

    /// The signing secret of a Stripe webhook that points at /webhooks/stripe
    #[arg(long, env = "DOORBUSTER_STRIPE_WEBHOOK_SECRET", hide_env_values = true)]
    pub stripe_webhook_secret: Option<String>,

    /// Where Stripe's API is
    #[arg(long, env = "DOORBUSTER_STRIPE_API_URL", default_value = "https://api.stripe.com", value_parser = parse_origin)]
    pub stripe_api_url: String,

    /// Let the shop's own webhooks go to private and loopback addresses
    #[arg(long, env = "DOORBUSTER_WEBHOOKS_TO_PRIVATE_ADDRESSES")]
    pub webhooks_to_private_addresses: bool,

    /// The address and port that serve Prometheus metrics at /metrics [default: none]
    #[arg(long, env = "DOORBUSTER_METRICS_LISTEN")]
    pub metrics_listen: Option<SocketAddr>,
}

#[derive(Args, Clone)]
pub struct Config {
    #[command(flatten)]
    pub database: DatabaseConfig,

    /// Redis or Valkey, as redis://:PASSWORD@HOST:6379
    #[arg(long, env = "REDIS_URL", hide_env_values = true)]
    pub redis_url: String,

    #[command(flatten)]
    pub shop: ShopConfig,
}

pub fn parse_origin(text: &str) -> Result<String, &'static str> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/")
        .map(|url| url.origin().ascii_serialization())
        .ok_or("write it like https://shop.example.com, with no path")
}

fn parse_network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    text.parse()
        .or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from))
        .map_err(|_| "write addresses or networks, like 127.0.0.1,10.0.0.0/8")
}
