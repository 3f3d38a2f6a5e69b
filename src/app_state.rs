//! Constructs the services of a process, and holds them for its request handlers and workers.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Result, ensure};
use doorbuster_app::site::Site;
use doorbuster_domain::{profile::Profile, time::Timestamp};

use crate::{
    catalog::{Catalog, Images},
    identity::{Blocklist, ShopperAccounts, ShopperSignIn, Shoppers, Staff},
    infra::{
        config::{Config, ShopConfig},
        database::Database,
        job_queue::JobQueue,
        redis::Redis,
        runtime::Runtimes,
        shop_settings::ShopSettings,
    },
    inventory::{Inventory, InventoryDependencies},
    notifications::{Mailer, Notifier, Reminders, Webhooks},
    operations::{load_test::LoadTests, metrics::Metrics, readiness::Readiness, traffic::Traffic},
    orders::Orders,
    payments::{Payments, PaymentsDependencies, build_payment_options, create_provider},
};

const MIN_SIGNING_KEY_BYTES: usize = 32;

pub struct AppState {
    pub config: ShopConfig,
    /// The address that this process listens on.
    pub address: SocketAddr,
    pub is_demo: bool,

    pub runtimes: Runtimes,
    pub database: Arc<Database>,
    pub redis: Arc<Redis>,
    pub settings: Arc<ShopSettings>,
    pub job_queue: Arc<JobQueue>,
    pub inventory: Arc<Inventory>,

    pub blocklist: Arc<Blocklist>,
    pub shoppers: Arc<Shoppers>,
    pub shopper_sign_in: ShopperSignIn,
    pub shopper_accounts: ShopperAccounts,
    pub staff: Staff,

    pub catalog: Arc<Catalog>,
    pub images: Images,
    pub orders: Arc<Orders>,
    pub payments: Arc<Payments>,

    pub mailer: Arc<Mailer>,
    pub notifier: Notifier,
    pub reminders: Reminders,
    pub webhooks: Webhooks,

    pub traffic: Arc<Traffic>,
    pub metrics: Metrics,
    pub readiness: Readiness,
    pub load_tests: LoadTests,
}

impl AppState {
    /// Leaks the state: it lives as long as the process, and every request would contend for a reference count.
    ///
    /// `assets_directory` is the versioned URL path of the styles and scripts.
    pub async fn open(
        config: &Config,
        address: SocketAddr,
        assets_directory: &str,
        is_demo: bool,
    ) -> Result<&'static Self> {
        // Each open page holds a connection, and so a file descriptor.
        rlimit::increase_nofile_limit(u64::MAX)?;
        let runtimes = Runtimes::start()?;
        let database = Arc::new(Database::open(&config.database).await?);
        let shop_identity = database.load_secret("identity").await?;
        let signing_key = load_signing_key(&config.shop, &database).await?;
        let redis = Redis::open(&config.redis_url).await?;
        let site = Site {
            profile: Profile::default(),
            public_url: config.shop.public_url.clone().unwrap_or_else(|| format!("http://{address}")),
            assets_directory: assets_directory.to_owned(),
            has_demo_mailbox: is_demo && config.shop.smtp_url.is_none(),
        };
        let settings = Arc::new(ShopSettings::load(database.clone(), site).await?);
        let job_queue = Arc::new(JobQueue::new(database.clone()));

        let blocklist = Arc::new(Blocklist::new(settings.clone(), shop_identity.clone()));
        let shoppers = Arc::new(Shoppers::new(database.clone(), blocklist.clone(), &signing_key)?);
        let mailer = Arc::new(Mailer::new(&config.shop, settings.clone(), database.clone())?);
        let has_mailer = mailer.is_configured();
        let provider = create_provider(&config.shop)?;
        let payment_options = build_payment_options(provider.as_deref(), is_demo);
        let inventory = Inventory::start(InventoryDependencies {
            database: database.clone(),
            redis: redis.clone(),
            job_queue: job_queue.clone(),
            settings: settings.clone(),
            runtimes: runtimes.clone(),
            shop_identity,
            payment_options,
            is_blocked: Box::new({
                let blocklist = blocklist.clone();
                move |person_id, email| blocklist.is_blocked(person_id, email)
            }),
        });
        let catalog = Arc::new(Catalog::new(
            database.clone(),
            inventory.clone(),
            settings.clone(),
            job_queue.clone(),
            shoppers.clone(),
        ));
        let orders = Arc::new(Orders::new(database.clone(), inventory.clone(), catalog.clone(), &runtimes));
        let payments = Arc::new(Payments::new(PaymentsDependencies {
            database: database.clone(),
            inventory: inventory.clone(),
            orders: orders.clone(),
            job_queue: job_queue.clone(),
            settings: settings.clone(),
            provider,
            options: payment_options,
        }));
        let traffic = Arc::new(Traffic::new(database.clone(), inventory.clone()));

        Ok(Box::leak(Box::new(Self {
            shopper_sign_in: ShopperSignIn::new(
                database.clone(),
                settings.clone(),
                job_queue.clone(),
                shoppers.clone(),
                has_mailer,
            )
            .await?,
            shopper_accounts: ShopperAccounts::new(database.clone(), shoppers.clone(), inventory.clone(), &runtimes),
            staff: Staff::new(database.clone(), settings.clone(), job_queue.clone(), has_mailer),
            images: Images::new(database.clone(), settings.clone()),
            notifier: Notifier::new(database.clone(), settings.clone(), orders.clone(), mailer.clone()),
            reminders: Reminders::new(
                database.clone(),
                settings.clone(),
                job_queue.clone(),
                catalog.clone(),
                mailer.clone(),
            ),
            webhooks: Webhooks::new(
                database.clone(),
                settings.clone(),
                job_queue.clone(),
                config.shop.webhooks_to_private_addresses,
            )?,
            metrics: Metrics {
                database: database.clone(),
                redis: redis.clone(),
                inventory: inventory.clone(),
                traffic: traffic.clone(),
            },
            readiness: Readiness {
                database: database.clone(),
                redis: redis.clone(),
                settings: settings.clone(),
                catalog: catalog.clone(),
                payments: payments.clone(),
                mailer: mailer.clone(),
                is_demo,
            },
            load_tests: LoadTests {
                database: database.clone(),
                inventory: inventory.clone(),
                catalog: catalog.clone(),
                shoppers: shoppers.clone(),
                shutdown: runtimes.shutdown.clone(),
            },
            config: config.shop.clone(),
            address,
            is_demo,
            runtimes,
            database,
            redis,
            settings,
            job_queue,
            inventory,
            blocklist,
            shoppers,
            catalog,
            orders,
            payments,
            mailer,
            traffic,
        })))
    }

    pub fn now(&self) -> Timestamp {
        self.database.now()
    }

    pub fn site(&self) -> Arc<Site> {
        self.settings.site()
    }
}

/// Returns the configured secret, or else the one stored in MySQL.
async fn load_signing_key(config: &ShopConfig, database: &Database) -> Result<Vec<u8>> {
    let key = match &config.secret {
        Some(secret) => secret.as_bytes().to_vec(),
        None => database.load_secret("signing").await?,
    };
    ensure!(
        key.len() >= MIN_SIGNING_KEY_BYTES,
        "DOORBUSTER_SECRET needs at least {MIN_SIGNING_KEY_BYTES} characters; unset it to have one made"
    );
    Ok(key)
}
