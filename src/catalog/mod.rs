//! Sales as shoppers see them and as staff edit them, with their invite lists, images and published draws.

mod draw;
mod editing;
mod images;
mod invites;
pub mod json;
mod published;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorbuster_domain::{ids::SaleId, sale::Sale};

pub use self::{
    images::{ImageSize, Images},
    invites::InviteChange,
};
use crate::{
    identity::Shoppers,
    infra::{cache::Cache, database::Database, job_queue::JobQueue, shop_settings::ShopSettings},
    inventory::Inventory,
};

const SALE_CACHE_LIFETIME: Duration = Duration::from_millis(200);
const DRAW_CACHE_LIFETIME: Duration = Duration::from_secs(600);

pub struct Catalog {
    database: Arc<Database>,
    inventory: Arc<Inventory>,
    settings: Arc<ShopSettings>,
    job_queue: Arc<JobQueue>,
    shoppers: Arc<Shoppers>,
    published_sales: Cache<SaleId, Arc<Sale>>,
    storefront_sales: Cache<(), Arc<[Sale]>>,
    /// Completed draws as JSON, by commitment. A draw of a million tickets takes 19 MB.
    draws: Cache<String, Bytes>,
}

impl Catalog {
    pub fn new(
        database: Arc<Database>,
        inventory: Arc<Inventory>,
        settings: Arc<ShopSettings>,
        job_queue: Arc<JobQueue>,
        shoppers: Arc<Shoppers>,
    ) -> Self {
        Self {
            published_sales: Cache::new(2000, SALE_CACHE_LIFETIME).with_generation(settings.page_generation()),
            storefront_sales: Cache::new(16, SALE_CACHE_LIFETIME).with_generation(settings.page_generation()),
            draws: Cache::new(4, DRAW_CACHE_LIFETIME),
            database,
            inventory,
            settings,
            job_queue,
            shoppers,
        }
    }
}
