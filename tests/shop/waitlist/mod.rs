mod draw;
mod load;
mod waiting;

use futures_util::future::join_all;

use crate::support::{draw::*, *};

/// Returns the tickets, in the order of `shoppers`.
async fn join_concurrently(sale: &Sale, shoppers: &[Client]) -> Vec<String> {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    join_all(
        shoppers
            .iter()
            .map(async |shopper| get_string(&sale.join_waitlist(shopper, 1).await.assert_status(201).json["ticket"])),
    )
    .await
}
