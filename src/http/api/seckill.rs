//! The two routes that clients of Vue and Spring Boot seckill shops call. Every outcome is HTTP 200.

use axum::extract::State;
use doorbuster_domain::{amounts::Quantity, ids::SaleId};
use jiff::Timestamp as JiffTimestamp;
use serde::Serialize;

use super::common::{IdempotencyKey, UncachedJson};
use crate::{
    http::{extract::Path, state::StateRef},
    identity::Shopper,
    infra::error::{Error, Result},
    orders::json::OrderJson,
};

#[derive(Serialize)]
pub struct Envelope<Data> {
    code: u16,
    #[serde(rename = "msg")]
    message: String,
    data: Option<Data>,
}

fn wrap_in_envelope<Data>(result: Result<Data>) -> UncachedJson<Envelope<Data>> {
    UncachedJson(match result {
        Ok(data) => Envelope { code: 200, message: "success".to_owned(), data: Some(data) },
        Err(error) => Envelope { code: 400, message: error.to_user_message(), data: None },
    })
}

#[derive(Serialize)]
pub struct GoodsJson {
    id: SaleId,
    goods_name: String,
    goods_count: Quantity,
    start_time: JiffTimestamp,
    end_time: JiffTimestamp,
}

pub async fn get_goods(State(state): StateRef, id: Result<Path<SaleId>>) -> UncachedJson<Envelope<GoodsJson>> {
    let goods = async {
        let sale = state.catalog.get_published_sale(id?.0).await?;
        Ok(GoodsJson {
            id: sale.id,
            goods_name: sale.listing.name.clone(),
            goods_count: sale.stock().available,
            start_time: sale.terms.window.start_time.into(),
            end_time: sale.terms.window.end_time.into(),
        })
    };
    wrap_in_envelope(goods.await)
}

pub async fn create_order(
    State(state): StateRef,
    shopper: Result<Shopper>,
    id: Result<Path<SaleId>>,
    key: IdempotencyKey,
) -> UncachedJson<Envelope<OrderJson>> {
    let order = async {
        let shopper = shopper?;
        let sale = state.catalog.get_published_sale(id?.0).await?;
        let [variant] = sale.variants.as_slice() else {
            return Err(Error::invalid("variant_id", "This sale has several variants. Buy it on its page."));
        };
        let order = state.orders.reserve(&shopper, sale.id, variant.id, Quantity::ONE, key.as_bytes()).await?;
        Ok(OrderJson::new(order, shopper.email))
    };
    wrap_in_envelope(order.await)
}
