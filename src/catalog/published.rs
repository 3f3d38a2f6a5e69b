//! Published sales, read through a short-lived cache.

use std::sync::Arc;

use doorbuster_domain::{ids::SaleId, live::SaleState, sale::Sale};

use super::Catalog;
use crate::{
    infra::error::{Error, Result},
    inventory::sales::{self, SaleFilter},
};

const MAX_CURRENT_SALES: usize = 120;
const MAX_PAST_SALES: usize = 24;

impl Catalog {
    /// Fails with `NotFound` for a draft or a rehearsal's copy.
    pub async fn get_published_sale(&self, id: SaleId) -> Result<Arc<Sale>> {
        let load = async || {
            let sale = sales::find_sale(&mut *self.database.pool()?.acquire().await?, id).await?;
            if sale.terms.published && !sale.terms.rehearsal { Ok(Arc::new(sale)) } else { Err(Error::NotFound) }
        };
        match self.published_sales.get(id, load).await {
            // MySQL is unavailable and the sale is not cached by id, but the home page's list may have it.
            Err(Error::Busy) => {
                let sales = self.list_storefront_sales().await?;
                sales.iter().find(|sale| sale.id == id).cloned().map(Arc::new).ok_or(Error::Busy)
            }
            loaded => loaded,
        }
    }

    /// Returns the home page's sales: upcoming and running ones by start time, then those that ended last.
    pub async fn list_storefront_sales(&self) -> Result<Arc<[Sale]>> {
        let load = async || {
            let mut connection = self.database.pool()?.acquire().await?;
            let now = self.database.now();
            let current =
                sales::list_sales(&mut connection, SaleFilter::Current { now, limit: MAX_CURRENT_SALES }).await?;
            let past = sales::list_sales(&mut connection, SaleFilter::Past { now, limit: MAX_PAST_SALES }).await?;
            Ok(current.into_iter().chain(past).collect())
        };
        self.storefront_sales.get((), load).await
    }

    /// Returns the sale that opens next, or else an open one.
    pub async fn find_next_sale(&self) -> Result<Option<Sale>> {
        let sales = self.list_storefront_sales().await?;
        let now = self.database.now();
        let find_first = |state| sales.iter().find(|sale| sale.state(now) == state);
        Ok(find_first(SaleState::Upcoming).or_else(|| find_first(SaleState::Open)).cloned())
    }
}
