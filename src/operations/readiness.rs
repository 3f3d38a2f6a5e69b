//! Checks whether the shop is ready for a sale, and suggests a fix for each failed check.

use std::sync::Arc;

use doorbuster_app::admin::models::ReadinessCheck;
use doorbuster_domain::{
    amounts::format_count, payment::PaymentMethod, sale::Sale, sale_input::SaleInput, time::Timestamp,
};
use rlimit::Resource;

use crate::{
    catalog::Catalog,
    infra::{database::Database, error::Result, redis::Redis, shop_settings::ShopSettings},
    notifications::Mailer,
    payments::Payments,
};

const MAX_CLOCK_SKEW_MS: i64 = 2000;
const MIN_OPEN_FILES: u64 = 16_384;

pub struct Readiness {
    pub database: Arc<Database>,
    pub redis: Arc<Redis>,
    pub settings: Arc<ShopSettings>,
    pub catalog: Arc<Catalog>,
    pub payments: Arc<Payments>,
    pub mailer: Arc<Mailer>,
    pub is_demo: bool,
}

impl Readiness {
    /// Checks the shop, and also `sale` if there is one.
    pub async fn run_checks(&self, sale: Option<&Sale>) -> Result<Vec<ReadinessCheck>> {
        let redis_time = self.redis.read_clock().await;
        // Compared before any other query, so that its duration does not count as skew.
        let clock_check = self.check_clocks(redis_time);
        let mut checks = vec![
            self.check_email().await?,
            self.check_payment(sale),
            self.check_webhooks().await?,
            self.check_public_url(),
            clock_check,
            check_redis(redis_time.is_some()),
            self.check_durability().await?,
            check_open_files(),
        ];
        if let Some(sale) = sale {
            if !sale.stock().total().is_positive() {
                checks.push(report_failure("Stock", "This sale has none.", "Add stock."));
            }
            if sale.terms.invite_only && self.catalog.count_invites(sale.id).await? == 0 {
                checks.push(report_failure(
                    "Invitations",
                    "This sale is by invitation, and nobody is invited.",
                    "Add addresses on the Crowd tab.",
                ));
            }
        }
        Ok(checks)
    }

    async fn check_email(&self) -> Result<ReadinessCheck> {
        let job_error: Option<String> = sqlx::query_scalar(
            "SELECT last_error FROM outbox WHERE failures > 0 AND queue IN ('codes', 'mail', 'bulk_mail') LIMIT 1",
        )
        .fetch_optional(self.database.pool()?)
        .await?;
        Ok(if !self.mailer.is_configured() {
            report_failure(
                "Mail",
                "No mail server is set, so shoppers cannot sign in.",
                "Set DOORBUSTER_SMTP_URL and restart.",
            )
        } else if let Some(error) = self.mailer.get_probe_error() {
            report_failure("Mail", format!("The mail server fails: {error}."), "Check it, and DOORBUSTER_SMTP_URL.")
        } else if let Some(error) = job_error {
            report_failure(
                "Mail",
                format!("Some mail could not be sent: {error}."),
                "See Attention. Discard mail to a wrong address; if all mail fails, check DOORBUSTER_SMTP_URL.",
            )
        } else if self.settings.site().has_demo_mailbox {
            report_pass("Mail", "It goes to the demo's mailbox.")
        } else {
            report_pass("Mail", "The mail server is answering.")
        })
    }

    fn check_payment(&self, sale: Option<&Sale>) -> ReadinessCheck {
        let (test_mode, checkout) =
            sale.map(|sale| (sale.terms.test_mode, sale.listing.checkout.clone())).unwrap_or_default();
        match self.payments.list_methods(test_mode, &checkout).first() {
            _ if sale.is_some_and(|sale| !SaleInput::from_sale(sale).is_priced()) => {
                report_pass("Payment", "These goods are free.")
            }
            None => report_failure(
                "Payment",
                "Shoppers have no way to pay.",
                "Set DOORBUSTER_STRIPE_SECRET_KEY, or allow bank transfer in the sale's form.",
            ),
            Some(PaymentMethod::Test) if test_mode => report_failure(
                "Payment",
                "This sale is in test mode, so no money moves.",
                "Untick test mode for a real sale.",
            ),
            Some(PaymentMethod::Test) => report_pass("Payment", "The demo takes test payments."),
            Some(PaymentMethod::Online) if self.payments.get_provider().is_some_and(|provider| !provider.is_live()) => {
                report_failure(
                    "Payment",
                    "Stripe has a test key, so no money moves.",
                    "Set DOORBUSTER_STRIPE_SECRET_KEY to the live key.",
                )
            }
            Some(PaymentMethod::Online) => report_pass("Payment", "Shoppers pay through Stripe."),
            Some(_) => report_pass("Payment", "Shoppers pay by transfer or at pickup."),
        }
    }

    async fn check_webhooks(&self) -> Result<ReadinessCheck> {
        let failing_job = sqlx::query("SELECT 1 FROM outbox WHERE failures > 0 AND queue = 'webhooks' LIMIT 1");
        Ok(if self.payments.get_provider().is_some_and(|provider| !provider.has_webhook_secret()) {
            let fix = format!(
                "In Stripe, add a webhook for {}, and set DOORBUSTER_STRIPE_WEBHOOK_SECRET.",
                self.settings.site().url("/webhooks/stripe")
            );
            report_failure(
                "Webhook",
                "Stripe's webhooks are not set up, so a payment may take 30 seconds to show.",
                fix,
            )
        } else if failing_job.fetch_optional(self.database.pool()?).await?.is_some() {
            report_failure(
                "Webhook",
                "One of your endpoints is not taking its webhooks.",
                "See the log under Settings, Webhooks.",
            )
        } else {
            report_pass("Webhook", "None is missing or failing.")
        })
    }

    fn check_public_url(&self) -> ReadinessCheck {
        let url = &self.settings.site().public_url;
        if url.starts_with("https:") || self.is_demo {
            report_pass("Public address", format!("Links lead to {url}."))
        } else {
            report_failure(
                "Public address",
                format!("Links lead to {url}, without TLS."),
                "Set DOORBUSTER_PUBLIC_URL to the shop's https address.",
            )
        }
    }

    fn check_clocks(&self, redis_time: Option<Timestamp>) -> ReadinessCheck {
        let readings = [Some(jiff::Timestamp::now().into()), redis_time].into_iter().flatten();
        let max_skew_ms =
            readings.map(|time: Timestamp| (time.0 - self.database.now().0).abs()).max().unwrap_or_default();
        if max_skew_ms <= MAX_CLOCK_SKEW_MS {
            report_pass("Clocks", "This machine, MySQL and Redis agree.")
        } else {
            let finding =
                format!("This machine or Redis is {} s off MySQL's clock, which sales run on.", max_skew_ms / 1000);
            report_failure("Clocks", finding, "Turn on time synchronisation on every machine.")
        }
    }

    async fn check_durability(&self) -> Result<ReadinessCheck> {
        // Not cached, so that each check reads the current values of the variables.
        let is_durable: bool = sqlx::query_scalar(
            "SELECT @@innodb_flush_log_at_trx_commit IN (1, 3) AND (NOT @@log_bin OR @@sync_binlog = 1)",
        )
        .persistent(false)
        .fetch_one(self.database.pool()?)
        .await?;
        Ok(if is_durable {
            report_pass("MySQL durability", "Each commit is on disk before a buyer is told.")
        } else {
            report_failure(
                "MySQL durability",
                "A power cut could lose confirmed orders.",
                "Set innodb_flush_log_at_trx_commit=1 and sync_binlog=1.",
            )
        })
    }
}

fn check_redis(is_available: bool) -> ReadinessCheck {
    if is_available {
        report_pass("Redis", "It is answering.")
    } else {
        report_failure(
            "Redis",
            "It is not answering. Sales go on, but a large crowd waits longer.",
            "Start it, or correct REDIS_URL.",
        )
    }
}

fn check_open_files() -> ReadinessCheck {
    let limit = Resource::NOFILE.get_soft().unwrap_or_default();
    let finding =
        format!("This process can have {} connections open.", format_count(limit.min(i64::MAX as u64) as i64));
    if limit >= MIN_OPEN_FILES {
        report_pass("Open files", finding)
    } else {
        report_failure("Open files", finding, "Raise the limit, with LimitNOFILE=1048576 under systemd.")
    }
}

fn report_pass(subject: &'static str, finding: impl Into<String>) -> ReadinessCheck {
    ReadinessCheck { subject, finding: finding.into(), fix: None }
}

fn report_failure(subject: &'static str, finding: impl Into<String>, fix: impl Into<String>) -> ReadinessCheck {
    ReadinessCheck { subject, finding: finding.into(), fix: Some(fix.into()) }
}
