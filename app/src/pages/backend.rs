//! The data that routes load. The server implements it, so that this crate depends on no database code.

use std::sync::Arc;

use doorbuster_domain::{
    delivery::PostalAddress,
    ids::{OrderId, SaleId},
    order::{OrderDetails, OrderSummary},
    payment::PaymentMethod,
    sale::Sale,
    time::Timestamp,
};

use super::error::PageError;
use crate::{email::Email, server_functions::ShopperStatus};

pub type PageResult<T> = Result<T, PageError>;

pub struct OrderPageData {
    pub details: OrderDetails,
    /// The methods on offer, the main one first.
    pub payment_methods: Vec<PaymentMethod>,
    /// The order's address, or else the shopper's saved one.
    pub address: PostalAddress,
}

/// Bound to one request, and provided as `Arc<dyn PageBackend>` in Leptos's context. A method that needs a shopper
/// fails with a redirect to the sign-in page if there is none.
#[async_trait::async_trait]
pub trait PageBackend: Send + Sync {
    fn now(&self) -> Timestamp;
    fn is_signed_in(&self) -> bool;
    /// Returns each recipient and email, newest first, or `None` if there is no demo mailbox.
    fn list_demo_emails(&self) -> Option<Vec<(String, Email)>>;
    async fn list_sales(&self) -> PageResult<Arc<[Sale]>>;
    async fn get_sale(&self, sale_id: SaleId) -> PageResult<Arc<Sale>>;
    async fn get_shopper_status(&self, sale_id: SaleId) -> PageResult<ShopperStatus>;
    /// Returns the shopper's email address and orders.
    async fn list_orders(&self) -> PageResult<(String, Vec<OrderSummary>)>;
    async fn load_order_page(&self, order_id: OrderId) -> PageResult<OrderPageData>;
    async fn load_saved_address(&self) -> PageResult<PostalAddress>;
    /// Returns the email address that a sign-in link's `token` belongs to.
    async fn find_link_email(&self, token: &str) -> PageResult<String>;
}
