//! The live part of a goods page.

use doorbuster_domain::{
    amounts::Quantity,
    live::{LiveSale, SaleState, Stock},
};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use super::{
    browser::{is_visible, navigate_to, on_visibility_change},
    buy_box_state::{ButtonAction, BuyBoxState},
    countdown::{Countdown, format_countdown, format_in_browser_zone},
    feed::subscribe_to_sale,
    stock_view::{Price, StockBar, VariantPicker},
};
use crate::{presentation::Label, t};

fn describe_unavailability(sale_state: SaleState) -> String {
    match sale_state {
        SaleState::Paused => t!("The shop has paused this sale. Keep this page open: it resumes by itself."),
        SaleState::AllHeld => t!("Every one is held for someone. Any that go unpaid go to the line first."),
        SaleState::SoldOut => t!("Every one has been sold. If the shop adds more, they go to the line first."),
        SaleState::Draft | SaleState::Upcoming | SaleState::Open | SaleState::Ended => String::new(),
    }
}

/// `rendered_state` is the sale's state at render time, and `sale_zone_text` its next start or end in its time zone.
///
/// Without scripts the form posts to `action`. It is not an `ActionForm`, because the island retries a request with
/// one idempotency key, which a cached page cannot contain.
#[island]
pub fn BuyBox(sale: LiveSale, rendered_state: SaleState, sale_zone_text: String) -> impl IntoView {
    let buy_box = BuyBoxState::new(sale);
    let BuyBoxState { sale, now, selected_variant_id, quantity, message, .. } = buy_box;
    let is_draft = rendered_state == SaleState::Draft;
    let is_disconnected = if is_draft { RwSignal::new(false) } else { subscribe_to_sale(sale) };
    Effect::new(move || {
        buy_box.handle_page_shown();
        on_visibility_change(move || {
            if is_visible() {
                buy_box.handle_page_shown();
            }
        });
    });
    Effect::new(move || buy_box.refresh_stale_position());

    let compute_state = move |stock: Stock| match now.get() {
        Some(now) if !is_draft => SaleState::new(sale.with(|sale| sale.window), stock, now),
        _ => rendered_state,
    };
    let variant = Memo::new(move |_| sale.with(|sale| sale.find_variant(selected_variant_id.get()).cloned()));
    let stock = Memo::new(move |_| variant.get().map(|variant| variant.stock).unwrap_or_default());
    let sale_state = Memo::new(move |_| compute_state(sale.with(LiveSale::stock)));
    let variant_state = Memo::new(move |_| compute_state(stock.get()));
    let button = Memo::new(move |_| buy_box.get_button(variant_state.get()));
    // Clears a rejection message when the variant becomes available again.
    Effect::new(move || {
        if variant_state.get() == SaleState::Open {
            message.set(String::new());
        }
    });
    let position = Memo::new(move |_| buy_box.get_waitlist_position());
    Effect::new(move || {
        if let Some(position) = position.get() {
            selected_variant_id.set(position.variant_id);
        }
    });

    let is_before_start = move || matches!(sale_state.get(), SaleState::Draft | SaleState::Upcoming);
    let countdown_target =
        move || sale.with(|sale| if is_before_start() { sale.window.start_time } else { sale.window.end_time });
    let seconds_left = Memo::new(move |_| now.get().map(|now| now.seconds_until(countdown_target())));
    let target_text = RwSignal::new(sale_zone_text);
    Effect::new(move || target_text.set(format_in_browser_zone(countdown_target())));
    let target_label = move || match sale_state.get() {
        SaleState::Ended => t!("Ended {time}", time = target_text.get()),
        _ if is_before_start() => t!("Opens {time}", time = target_text.get()),
        _ => t!("Ends {time}", time = target_text.get()),
    };

    let on_submit = move |event: SubmitEvent| {
        let action = button.get_untracked().0;
        if now.get_untracked().is_none() && action != ButtonAction::Disabled {
            return;
        }
        event.prevent_default();
        match action {
            ButtonAction::SignIn => navigate_to(&buy_box.sign_in_path()),
            ButtonAction::OpenOrder(order) => navigate_to(&format!("/orders/{order}")),
            ButtonAction::Buy | ButtonAction::Join => spawn_local(buy_box.submit(action == ButtonAction::Join)),
            ButtonAction::Disabled => {}
        }
    };
    let limit = move || sale.with(|sale| sale.limit_per_shopper);
    let is_on_waitlist = move || position.with(Option::is_some);
    let status = move || {
        if message.with(String::is_empty) && !is_on_waitlist() {
            describe_unavailability(variant_state.get())
        } else {
            message.get()
        }
    };
    let has_several_variants = sale.with_untracked(|sale| sale.variants.len() > 1);
    let notice = Memo::new(move |_| sale.with(|sale| sale.notice.clone()));

    view! {
        <p class="callout notice" aria-live="polite" hidden=move || notice.with(String::is_empty)>{move || notice.get()}</p>
        <form class="buy-box" method="post" action=format!("/sales/{}/buy", buy_box.sale_id) autocomplete="off" on:submit=on_submit>
            <Price variant />
            <div class="timing" data-state=move || sale_state.get().code()>
                <p class="timing-head">
                    <span class="badge" data-state=move || sale_state.get().code() aria-live="polite">{move || sale_state.get().label()}</span>
                    <span>{target_label}</span>
                </p>
                <Countdown seconds_left />
            </div>
            <WaitlistStatus buy_box sale_state />
            <div class="choices" hidden=is_on_waitlist>
                <VariantPicker sale selected_variant_id />
                <label class="quantity" hidden=move || limit() == Quantity::ONE>
                    {t!("Quantity")}
                    <input
                        type="number"
                        name="quantity"
                        value="1"
                        min="1"
                        max=move || limit().to_string()
                        required
                        on:input=move |event| quantity.set(event_target_value(&event).parse().unwrap_or(Quantity::ONE))
                    />
                </label>
            </div>
            <StockBar variant stock shows_name=has_several_variants />
            <div class="buy-bar">
                <p class="buy-status" role="status">{status}</p>
                <button
                    class="button primary large"
                    name="do"
                    value=move || if button.get().0 == ButtonAction::Join { "join" } else { "buy" }.to_owned()
                    aria-disabled=move || (button.get().0 == ButtonAction::Disabled).to_string()
                >
                    {move || button.get().1}
                </button>
            </div>
            <AccountNote buy_box sale_state />
            <p class="reconnecting" hidden=move || !is_disconnected.get()>{t!("Reconnecting… These numbers may be behind.")}</p>
        </form>
    }
}

#[component]
fn WaitlistStatus(buy_box: BuyBoxState, sale_state: Memo<SaleState>) -> impl IntoView {
    let description = Memo::new(move |_| {
        buy_box
            .get_waitlist_position()
            .map(|position| buy_box.sale.with(|sale| position.describe(sale, sale_state.get())))
    });
    view! {
        <div class="place" hidden=move || description.with(Option::is_none)>
            <p class="standing" aria-live="polite">{move || description.get().unwrap_or_default().0}</p>
            <p>{move || description.get().unwrap_or_default().1}</p>
            <a href=format!("/sales/{}/line", buy_box.sale_id)>{t!("See your ticket, or leave the line")}</a>
        </div>
    }
}

#[component]
fn AccountNote(buy_box: BuyBoxState, sale_state: Memo<SaleState>) -> impl IntoView {
    let note = Memo::new(move |_| match (buy_box.get_shopper_status(), buy_box.get_active_order()) {
        (_, Some(order)) => {
            let text = match order.deadline.zip(buy_box.now.get()) {
                Some((deadline, now)) => {
                    t!("Held for you for {time}.", time = format_countdown(now.seconds_until(deadline)))
                }
                None => t!("You got it."),
            };
            (text, format!("/orders/{}", order.id), t!("See your order"))
        }
        (Some(status), None) => {
            let text = t!("Signed in as {email}.", email = status.email);
            if status.lacks_address {
                (
                    text,
                    format!("/address?next=/sales/{}", buy_box.sale_id),
                    t!("Save your address now, and pay in one click"),
                )
            } else {
                (text, "/orders".to_owned(), t!("Your account"))
            }
        }
        (None, None) if sale_state.get() == SaleState::Upcoming => {
            (t!("Sign in before the start, and buying takes one click."), buy_box.sign_in_path(), t!("Sign in now"))
        }
        (None, None) => (t!("You need only a mail address."), buy_box.sign_in_path(), t!("Sign in")),
    });
    view! {
        <p class="personal-note">{move || note.get().0 + " "}<a href=move || note.get().1>{move || note.get().2}</a></p>
    }
}
