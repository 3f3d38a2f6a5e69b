//! The buy box's state: the sale, the shopper's status, and the action of its button.

use doorbuster_domain::{
    amounts::Quantity,
    ids::{OrderId, SaleId, VariantId},
    live::{LiveSale, Mode, SaleState},
    rejection::RejectionReason,
    time::Timestamp,
};
use leptos::{prelude::*, task::spawn_local};

use super::{
    browser::{call_with_timeout, navigate_to, sleep_with_jitter},
    clock::use_server_time,
    purchase::Purchase,
};
use crate::{
    i18n::translate,
    server_functions::{
        ActiveOrder, ReservationReply, SessionStatus, ShopperStatus, WaitlistPosition, get_session_status,
    },
    t,
};

#[derive(Clone, Copy, PartialEq)]
pub enum ButtonAction {
    SignIn,
    Buy,
    Join,
    OpenOrder(OrderId),
    Disabled,
}

#[derive(Clone, Copy)]
pub struct BuyBoxState {
    pub sale_id: SaleId,
    pub sale: RwSignal<LiveSale>,
    /// `None` while scripts are not running: the form then posts, and the server decides.
    pub now: RwSignal<Option<Timestamp>>,
    pub selected_variant_id: RwSignal<VariantId>,
    pub quantity: RwSignal<Quantity>,
    pub message: RwSignal<String>,
    /// `None` until known, then `Some(None)` for an anonymous visitor.
    shopper_status: RwSignal<Option<Option<ShopperStatus>>>,
    is_refreshing: RwSignal<bool>,
    is_submitting: RwSignal<bool>,
    has_navigated: RwSignal<bool>,
    unconfirmed_purchase: RwSignal<Option<Purchase>>,
}

impl BuyBoxState {
    pub fn new(sale: LiveSale) -> Self {
        let default_variant =
            sale.variants.iter().find(|variant| variant.stock.available.is_positive()).or(sale.variants.first());
        Self {
            sale_id: sale.id,
            selected_variant_id: RwSignal::new(default_variant.map_or(VariantId(0), |variant| variant.id)),
            sale: RwSignal::new(sale),
            now: use_server_time(),
            quantity: RwSignal::new(Quantity::ONE),
            message: RwSignal::default(),
            shopper_status: RwSignal::default(),
            is_refreshing: RwSignal::default(),
            is_submitting: RwSignal::default(),
            has_navigated: RwSignal::default(),
            unconfirmed_purchase: RwSignal::default(),
        }
    }

    pub fn get_shopper_status(self) -> Option<ShopperStatus> {
        self.shopper_status.get().flatten()
    }

    pub fn get_active_order(self) -> Option<ActiveOrder> {
        let now = self.now.get()?;
        self.get_shopper_status()?.order.filter(|order| order.deadline.is_none_or(|deadline| now < deadline))
    }

    pub fn get_waitlist_position(self) -> Option<WaitlistPosition> {
        self.get_shopper_status()?.waitlist_position
    }

    pub fn sign_in_path(self) -> String {
        format!("/sign-in?next=/sales/{}", self.sale_id)
    }

    /// The shopper may have signed in in another tab, or navigated back from the order page.
    pub fn handle_page_shown(self) {
        if self.has_navigated.try_update(std::mem::take) == Some(true) {
            self.is_submitting.set(false);
        }
        spawn_local(self.refresh_shopper_status());
    }

    /// Call this in an effect. The delay grows with the position, which spreads out a long waitlist's requests.
    pub fn refresh_stale_position(self) {
        let Some(position) =
            self.get_waitlist_position().filter(|position| self.sale.with(|sale| position.is_stale(sale)))
        else {
            return;
        };
        if self.is_refreshing.get() {
            return;
        }
        self.is_refreshing.set(true);
        let entries_ahead = position.rank_and_position.map_or(position.counts.waiting, |(_, number)| number);
        spawn_local(async move {
            sleep_with_jitter(200 + (entries_ahead / 4).min(20_000) as u32).await;
            self.refresh_shopper_status().await;
            sleep_with_jitter(500).await;
            self.is_refreshing.set(false);
        });
    }

    async fn refresh_shopper_status(self) {
        let previous = self.shopper_status.get_untracked().flatten();
        match call_with_timeout(get_session_status(self.sale_id)).await {
            Some(SessionStatus::Anonymous) => self.shopper_status.set(Some(None)),
            Some(SessionStatus::Authenticated(status)) => {
                let has_been_served = status.waitlist_position.is_none()
                    && previous
                        .is_some_and(|previous| previous.waitlist_position.is_some() && previous.order != status.order);
                if let Some(order) = status.order.filter(|_| has_been_served) {
                    navigate_to(&format!("/orders/{}", order.id));
                }
                self.shopper_status.set(Some(Some(status)));
            }
            // The server enforces the purchase limit, so an incomplete status is safe.
            Some(SessionStatus::Busy(email)) if previous.is_none() => {
                self.shopper_status.set(Some(Some(ShopperStatus { email, ..ShopperStatus::default() })))
            }
            Some(SessionStatus::Busy(_)) | None => {}
        }
    }

    /// Returns the button's action and label. `state` is that of the selected variant.
    pub fn get_button(self, state: SaleState) -> (ButtonAction, String) {
        let (limit, mode, awaits_draw) = self.sale.with(|sale| (sale.limit_per_shopper, sale.mode, sale.awaits_draw));
        let is_at_limit = self.get_shopper_status().is_some_and(|status| status.active_quantity >= limit);
        let is_anonymous = self.shopper_status.get() == Some(None);
        match (state, self.get_active_order()) {
            (SaleState::Draft, _) => (ButtonAction::Disabled, t!("Not published yet")),
            _ if self.is_submitting.get() => (ButtonAction::Disabled, t!("One moment…")),
            _ if self.unconfirmed_purchase.with(Option::is_some) => (ButtonAction::Buy, t!("Try again")),
            (_, Some(order)) if is_at_limit || state != SaleState::Open => {
                (ButtonAction::OpenOrder(order.id), t!("Go to your order"))
            }
            (SaleState::Ended, _) => (ButtonAction::Disabled, t!("This sale has ended")),
            _ if self.get_waitlist_position().is_some() => (ButtonAction::Disabled, t!("Your place is saved")),
            (SaleState::Upcoming, _) if mode == Mode::Draw && is_anonymous => {
                (ButtonAction::SignIn, t!("Sign in to enter the draw"))
            }
            (SaleState::Upcoming, _) if mode == Mode::Draw => (ButtonAction::Join, t!("Enter the draw")),
            (SaleState::Upcoming, _) if self.now.get().is_none() => (ButtonAction::Buy, t!("Buy once it opens")),
            (SaleState::Upcoming, _) if is_anonymous => (ButtonAction::SignIn, t!("Sign in to be ready")),
            (SaleState::Upcoming, _) => (ButtonAction::Disabled, t!("Buy opens at zero")),
            (SaleState::Paused, _) => (ButtonAction::Disabled, t!("Paused for now")),
            (SaleState::Open, _) if is_anonymous => (ButtonAction::SignIn, t!("Sign in to buy")),
            (SaleState::Open, _) if !awaits_draw => (ButtonAction::Buy, t!("Buy now")),
            _ if is_anonymous => (ButtonAction::SignIn, t!("Sign in to join the line")),
            _ => (ButtonAction::Join, t!("Join the line")),
        }
    }

    fn leave_page(self, path: &str) {
        self.has_navigated.set(true);
        navigate_to(path);
    }

    pub async fn submit(self, is_joining: bool) {
        let (variant_id, quantity) = (self.selected_variant_id.get_untracked(), self.quantity.get_untracked());
        let purchase =
            Purchase::resume_or_create(self.unconfirmed_purchase.get_untracked(), self.sale_id, variant_id, quantity);
        self.is_submitting.set(true);
        self.message.set(String::new());
        let mut reply = purchase.send(is_joining).await;
        self.unconfirmed_purchase.set((reply == ReservationReply::Busy && !is_joining).then(|| purchase.clone()));
        if reply == ReservationReply::Rejected(RejectionReason::WaitlistOnly) {
            reply = purchase.send(true).await;
        }
        let message = match reply {
            // The button stays disabled while the next page loads, or a second click would order again.
            ReservationReply::Reserved(order) => return self.leave_page(&format!("/orders/{order}")),
            ReservationReply::Unauthenticated => return self.leave_page(&self.sign_in_path()),
            ReservationReply::Waitlisted => {
                self.refresh_shopper_status().await;
                String::new()
            }
            ReservationReply::Rejected(reason) => translate(reason.message()),
            ReservationReply::Invalid(message) => message,
            ReservationReply::Busy => t!("The shop did not answer. Trying again is safe: you cannot order twice."),
        };
        self.message.set(message);
        self.is_submitting.set(false);
    }
}
