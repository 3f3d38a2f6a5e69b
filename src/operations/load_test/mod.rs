//! The load test, which pages and the CLI call a rehearsal: simulated shoppers reserve from a temporary copy of a sale,
//! which is then audited and deleted.

mod generator;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use doorbuster_app::admin::models::{RehearsalResult, RehearsalStatus};
use doorbuster_domain::{
    amounts::{Money, Quantity, format_count},
    ids::SaleId,
    live::{Mode, Window},
    role::Role,
    sale::{Sale, Terms},
    sale_input::{SaleInput, VariantInput},
    text::truncate_chars,
    time::{HOUR_SECONDS, MINUTE_SECONDS},
};
use indicatif::ProgressBar;
use sqlx::{FromRow, MySqlConnection};
use tokio_util::sync::CancellationToken;

pub use self::generator::LoadTestOptions;
use self::generator::generate_load;
use super::{audit::run_audit, report::load_dashboard};
use crate::{
    catalog::Catalog,
    identity::{Operator, Shoppers},
    infra::{
        activity_log,
        database::Database,
        error::{Error, Result},
    },
    inventory::{
        Inventory,
        sales::{SaleFilter, find_sale, insert_sales, list_sales},
    },
};

const MAX_SHOPPERS: i64 = 1_000_000;
const MAX_FAILURE_CHARS: usize = 500;
const RUN_TIMEOUT: Duration = Duration::from_secs(300);
/// A test does not start if a sale opens within this time.
const MIN_SECONDS_BEFORE_SALE: i64 = 5 * MINUTE_SECONDS;

/// Expands to an SQL expression for the name of the lock that a running test holds. MySQL releases the lock with its
/// connection, so the test of a killed process does not count as running.
macro_rules! sql_load_test_lock {
    () => {
        "CONCAT('rehearsal ', LEFT(SHA2(DATABASE(), 256), 40))"
    };
}

pub struct LoadTests {
    pub database: Arc<Database>,
    pub inventory: Arc<Inventory>,
    pub catalog: Arc<Catalog>,
    pub shoppers: Arc<Shoppers>,
    pub shutdown: CancellationToken,
}

/// A test that has its copy of the sale and holds the lock.
pub struct LoadTest {
    options: LoadTestOptions,
    sale_copy: Sale,
    _lock_connection: MySqlConnection,
}

#[derive(FromRow)]
struct StatusRow {
    copy_id: SaleId,
    /// A `RehearsalResult` as JSON.
    outcome: Option<String>,
    failure: Option<String>,
    is_lock_free: bool,
}

/// Returns the URL at which this machine reaches a process that listens on `address`.
pub fn build_local_url(address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("http://localhost:{}", address.port())
    } else {
        format!("http://{address}")
    }
}

impl LoadTests {
    /// Validates `options`, acquires the lock and copies the sale. `run` sends the requests.
    pub async fn start(&self, operator: &Operator, options: LoadTestOptions) -> Result<LoadTest> {
        operator.require_role(Role::Manager)?;
        if !(1..=MAX_SHOPPERS).contains(&options.shopper_count) {
            return Err(Error::invalid(
                "shoppers",
                format!("Choose from 1 to {} shoppers.", format_count(MAX_SHOPPERS)),
            ));
        }
        let input = self.build_sale_input(operator, options.sale_id).await?;
        if !options.while_selling {
            self.check_no_live_sale().await?;
        }
        let mut lock_connection = self.database.pool()?.acquire().await?.detach();
        let lock_result: Option<i64> = sqlx::query_scalar(concat!("SELECT GET_LOCK(", sql_load_test_lock!(), ", 0)"))
            .fetch_one(&mut lock_connection)
            .await?;
        if lock_result != Some(1) {
            return Err(Error::invalid("shoppers", "Another rehearsal is running. Wait for it to end."));
        }
        let mut transaction = self.database.begin().await?;
        let copy_id = insert_sales(&mut transaction, &[input]).await?.pop().ok_or(Error::Internal)?;
        let sale_copy = find_sale(&mut transaction, copy_id).await?;
        sqlx::query("REPLACE INTO rehearsals (sale_id, copy_id) VALUES (?, ?)")
            .bind(options.sale_id.unwrap_or(SaleId(0)))
            .bind(copy_id)
            .execute(&mut *transaction)
            .await?;
        let description = format!("Rehearsed with {} shoppers", options.shopper_count);
        activity_log::record(&mut transaction, &operator.name, &description, self.database.now()).await?;
        transaction.commit().await?;
        Ok(LoadTest { options, sale_copy, _lock_connection: lock_connection })
    }

    async fn build_sale_input(&self, operator: &Operator, sale_id: Option<SaleId>) -> Result<SaleInput> {
        let default_variant = VariantInput {
            id: None,
            name: String::new(),
            price: Money(1000),
            usual_price: None,
            stock: Some(Quantity(1000)),
        };
        let mut input = match sale_id {
            Some(sale_id) => SaleInput::copy_from(&self.catalog.get_sale(operator, sale_id).await?),
            None => SaleInput { variants: vec![default_variant], ..SaleInput::default() },
        };
        let now = self.database.now();
        input.terms = Terms {
            published: true,
            rehearsal: true,
            window: Window { start_time: now.add_seconds(-1), end_time: now.add_seconds(HOUR_SECONDS), paused: false },
            mode: Mode::Rush,
            invite_only: false,
            hold_seconds: HOUR_SECONDS,
            ..input.terms
        };
        Ok(input)
    }

    async fn check_no_live_sale(&self) -> Result<()> {
        let now = self.database.now();
        let live_sale_name: Option<String> = sqlx::query_scalar(
            "SELECT name FROM sales JOIN listings ON sale_id = id WHERE published = TRUE AND NOT rehearsal AND end_time > ? AND start_time < ? \
             AND EXISTS (SELECT 1 FROM variants WHERE variants.sale_id = sales.id AND available + held > 0) LIMIT 1",
        )
        .bind(now)
        .bind(now.add_seconds(MIN_SECONDS_BEFORE_SALE))
        .fetch_optional(self.database.pool()?)
        .await?;
        match live_sale_name {
            Some(name) => Err(Error::invalid(
                "shoppers",
                format!("“{name}” is live or opens within five minutes, and a rehearsal would slow it down."),
            )),
            None => Ok(()),
        }
    }

    /// Runs `test`, deletes its copy of the sale, and stores the result or the failure.
    pub async fn run(&self, test: LoadTest, progress: &ProgressBar) -> Result<RehearsalResult> {
        let abort = |message: &str| Err(Error::conflict("stopped", message));
        let result = tokio::select! {
            result = self.measure_and_audit(&test, progress) => result,
            () = tokio::time::sleep(RUN_TIMEOUT) => abort("It took more than five minutes. Try a smaller crowd."),
            () = self.shutdown.cancelled() => abort("The process was told to stop."),
        };
        self.inventory.delete_rehearsal(test.sale_copy.id).await?;
        let json = result.as_ref().ok().map(serde_json::to_string).transpose()?;
        let failure = result.as_ref().err().map(Error::to_user_message);
        sqlx::query("UPDATE rehearsals SET outcome = ?, failure = ? WHERE copy_id = ?")
            .bind(json)
            .bind(failure.as_deref().map(|message| truncate_chars(message, MAX_FAILURE_CHARS)))
            .bind(test.sale_copy.id)
            .execute(self.database.pool()?)
            .await?;
        result
    }

    async fn measure_and_audit(&self, test: &LoadTest, progress: &ProgressBar) -> Result<RehearsalResult> {
        let create_token = |number| self.shoppers.create_simulated_token(number);
        let result = generate_load(&test.sale_copy, &test.options, create_token, progress).await?;
        let mut violations = run_audit(&self.database, Some(test.sale_copy.id)).await?.violations;
        let order_count = find_sale(&mut *self.database.pool()?.acquire().await?, test.sale_copy.id).await?.order_count;
        if order_count < result.reserved_count {
            violations.push(format!(
                "Never lost: {} shoppers were told that they won, and {order_count} orders are stored",
                result.reserved_count
            ));
        }
        Ok(RehearsalResult { audit_passed: violations.is_empty(), violations, ..result })
    }

    /// Deletes the copies that killed processes left behind.
    pub async fn delete_abandoned_copies(&self) -> Result<()> {
        let copy_ids: Vec<SaleId> = sqlx::query_scalar(concat!(
            "SELECT id FROM sales WHERE rehearsal AND IS_FREE_LOCK(",
            sql_load_test_lock!(),
            ")"
        ))
        .fetch_all(self.database.pool()?)
        .await?;
        for copy_id in copy_ids {
            self.inventory.delete_rehearsal(copy_id).await?;
        }
        Ok(())
    }

    /// Returns the status of the latest test of `sale_id`.
    pub async fn load_status(&self, operator: &Operator, sale_id: SaleId) -> Result<RehearsalStatus> {
        operator.require_role(Role::Manager)?;
        let row: Option<StatusRow> = sqlx::query_as(concat!(
            "SELECT copy_id, outcome, failure, IS_FREE_LOCK(",
            sql_load_test_lock!(),
            ") AS is_lock_free FROM rehearsals WHERE sale_id = ?"
        ))
        .bind(sale_id)
        .fetch_optional(self.database.pool()?)
        .await?;
        Ok(match row {
            None => RehearsalStatus::NotStarted,
            Some(StatusRow { outcome: Some(json), .. }) => RehearsalStatus::Finished(serde_json::from_str(&json)?),
            Some(StatusRow { failure: Some(message), .. }) => RehearsalStatus::Failed(message),
            Some(StatusRow { is_lock_free: true, .. }) => RehearsalStatus::Failed("Its process ended.".to_owned()),
            Some(StatusRow { copy_id, .. }) => {
                let sale_copy =
                    list_sales(&mut *self.database.pool()?.acquire().await?, SaleFilter::Id(copy_id)).await?.pop();
                RehearsalStatus::Running(match sale_copy {
                    Some(sale) => Some(Box::new((sale, load_dashboard(&self.database, operator, copy_id).await?))),
                    None => None,
                })
            }
        })
    }
}
