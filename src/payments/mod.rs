//! Payments and refunds: the checkout, staff's actions, and reconciliation with the payment provider.

mod actions;
mod flags;
mod provider;
mod reconciliation;
mod stripe;

use std::{sync::Arc, time::Duration};

use doorbuster_domain::{
    ids::OrderId,
    payment::{PaymentMethod, PaymentOptions, list_payment_methods},
    sale::Checkout,
};

pub use self::provider::Provider;
use self::stripe::Stripe;
use crate::{
    infra::{cache::Cache, config::ShopConfig, database::Database, job_queue::JobQueue, shop_settings::ShopSettings},
    inventory::Inventory,
    orders::Orders,
};

/// The shortest time between two checks of one payment that its shopper can cause.
const RETURN_CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// Returns the provider that `config` sets up, if any.
pub fn create_provider(config: &ShopConfig) -> anyhow::Result<Option<Box<dyn Provider>>> {
    Ok(Stripe::from_config(config)?.map(|stripe| Box::new(stripe) as _))
}

pub fn build_payment_options(provider: Option<&dyn Provider>, is_demo: bool) -> PaymentOptions {
    PaymentOptions { has_provider: provider.is_some(), provider_name: stripe::NAME, is_demo }
}

pub struct PaymentsDependencies {
    pub database: Arc<Database>,
    pub inventory: Arc<Inventory>,
    pub orders: Arc<Orders>,
    pub job_queue: Arc<JobQueue>,
    pub settings: Arc<ShopSettings>,
    pub provider: Option<Box<dyn Provider>>,
    pub options: PaymentOptions,
}

pub struct Payments {
    database: Arc<Database>,
    inventory: Arc<Inventory>,
    orders: Arc<Orders>,
    job_queue: Arc<JobQueue>,
    settings: Arc<ShopSettings>,
    provider: Option<Box<dyn Provider>>,
    options: PaymentOptions,
    /// By order id and payment number.
    recent_return_checks: Cache<(OrderId, i64), ()>,
}

impl Payments {
    pub fn new(dependencies: PaymentsDependencies) -> Self {
        let PaymentsDependencies { database, inventory, orders, job_queue, settings, provider, options } = dependencies;
        let recent_return_checks = Cache::new(10_000, RETURN_CHECK_INTERVAL);
        Self { database, inventory, orders, job_queue, settings, provider, options, recent_return_checks }
    }

    pub fn get_provider(&self) -> Option<&dyn Provider> {
        self.provider.as_deref()
    }

    /// Returns the payment methods that a sale offers, the main one first.
    pub fn list_methods(&self, test_mode: bool, checkout: &Checkout) -> Vec<PaymentMethod> {
        list_payment_methods(self.options, test_mode, checkout)
    }
}
