//! Loads the data of the Leptos routes.

use std::sync::Arc;

use axum::{
    http::{HeaderMap, Method, Uri, header::SET_COOKIE},
    response::IntoResponse,
};
use doorbuster_app::{
    email::Email,
    pages::backend::{OrderPageData, PageBackend, PageResult},
    server_functions::ShopperStatus,
};
use doorbuster_domain::{
    delivery::{Delivery, PostalAddress},
    ids::{OrderId, SaleId},
    order::{OrderState, OrderSummary},
    sale::Sale,
    time::Timestamp,
};
use leptos::prelude::expect_context;
use leptos_axum::ResponseOptions;

use super::orders::build_idempotency_cookie;
use crate::{
    app_state::AppState,
    http::{auth::authenticate_shopper, error_pages::to_page_error},
    identity::Shopper,
    infra::error::Result,
    orders::Caller,
};

pub struct RequestBackend {
    pub state: &'static AppState,
    pub uri: Uri,
    pub headers: HeaderMap,
}

impl RequestBackend {
    fn to_page_result<Value>(&self, result: Result<Value>) -> PageResult<Value> {
        result.map_err(|error| to_page_error(&error, &Method::GET, self.uri.path()))
    }

    fn authenticate(&self) -> PageResult<Shopper> {
        self.to_page_result(authenticate_shopper(self.state, &self.headers))
    }

    async fn load_address(&self, shopper: &Shopper) -> PageResult<PostalAddress> {
        self.to_page_result(self.state.shopper_accounts.load_address(shopper).await).map(Option::unwrap_or_default)
    }
}

#[async_trait::async_trait]
impl PageBackend for RequestBackend {
    fn now(&self) -> Timestamp {
        self.state.now()
    }

    fn is_signed_in(&self) -> bool {
        authenticate_shopper(self.state, &self.headers).is_ok()
    }

    fn list_demo_emails(&self) -> Option<Vec<(String, Email)>> {
        self.state.mailer.list_demo_emails()
    }

    async fn list_sales(&self) -> PageResult<Arc<[Sale]>> {
        self.to_page_result(self.state.catalog.list_storefront_sales().await)
    }

    async fn get_sale(&self, sale_id: SaleId) -> PageResult<Arc<Sale>> {
        self.to_page_result(self.state.catalog.get_published_sale(sale_id).await)
    }

    async fn get_shopper_status(&self, sale_id: SaleId) -> PageResult<ShopperStatus> {
        self.to_page_result(self.state.orders.get_shopper_status(&self.authenticate()?, sale_id).await)
    }

    async fn list_orders(&self) -> PageResult<(String, Vec<OrderSummary>)> {
        let shopper = self.authenticate()?;
        let orders = self.to_page_result(self.state.orders.list_for_shopper(&shopper).await)?;
        Ok((shopper.email, orders))
    }

    async fn load_order_page(&self, order_id: OrderId) -> PageResult<OrderPageData> {
        let shopper = self.authenticate()?;
        let caller = Caller::Shopper(shopper.clone());
        let details = self.to_page_result(self.state.orders.get_details(&caller, order_id).await)?;
        let summary = &details.summary;
        let has_address_form = summary.order.state == OrderState::Held && summary.delivery != Delivery::None;
        let address = match summary.address.clone() {
            None if has_address_form => self.load_address(&shopper).await?,
            address => address.unwrap_or_default(),
        };
        for cookie in build_idempotency_cookie(self.state).into_response().headers().get_all(SET_COOKIE) {
            expect_context::<ResponseOptions>().append_header(SET_COOKIE, cookie.clone());
        }
        let payment_methods = self.state.payments.list_methods(summary.test_mode, &details.checkout);
        Ok(OrderPageData { details, payment_methods, address })
    }

    async fn load_saved_address(&self) -> PageResult<PostalAddress> {
        self.load_address(&self.authenticate()?).await
    }

    async fn find_link_email(&self, token: &str) -> PageResult<String> {
        self.to_page_result(self.state.shopper_sign_in.find_link_email(token).await)
    }
}
