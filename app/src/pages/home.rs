//! The home page: open, upcoming and past sales.

use std::sync::Arc;

use doorbuster_domain::{live::SaleState, sale::Sale, time::Timestamp};
use leptos::{either::Either, prelude::*};

use super::{layout::StorefrontLayout, route::load_page};
use crate::{
    components::{Badge, Thumbnail},
    islands::LocalTime,
    layout::Bundle,
    presentation::{Label, SaleExt, TimeZoneExt, format_count},
    t,
};

#[component]
pub fn HomeRoute() -> impl IntoView {
    load_page(|backend| async move {
        let sales = backend.list_sales().await?;
        Ok(view! { <HomePage sales now=backend.now() /> })
    })
}

#[component]
fn HomePage(sales: Arc<[Sale]>, now: Timestamp) -> impl IntoView {
    let sections: [(String, &[SaleState]); 3] = [
        (t!("On sale now"), &[SaleState::Open, SaleState::Paused, SaleState::AllHeld]),
        (t!("Coming up"), &[SaleState::Upcoming]),
        (t!("Past sales"), &[SaleState::SoldOut, SaleState::Ended]),
    ];
    let sections = sections.map(|(title, states)| {
        let matching_sales = sales.iter().filter(|sale| states.contains(&sale.state(now))).cloned();
        let cards = matching_sales.map(|sale| view! { <SaleCard sale now /> }).collect_view();
        (!cards.is_empty())
            .then(|| view! { <section class="sale-section"><h2>{title}</h2><ul class="cards">{cards}</ul></section> })
    });
    view! {
        <StorefrontLayout title=t!("Sales") bundle=Some(Bundle::Core)>
            <div class="hero">
                <h1>{t!("Limited goods.")} " " <span>{t!("One fair start.")}</span></h1>
                <p>{t!("Sign in ahead, watch the countdown, and buy in one click.")}</p>
            </div>
            {sections}
            {sales.is_empty().then(|| view! { <p class="empty">{t!("No sales are announced yet. Look in again soon.")}</p> })}
        </StorefrontLayout>
    }
}

#[component]
fn SaleCard(sale: Sale, now: Timestamp) -> impl IntoView {
    let (state, window) = (sale.state(now), sale.terms.window);
    let price = sale.variants.iter().min_by_key(|variant| variant.price).map(|cheapest| {
        let mut price = sale.format_price(cheapest.price);
        if sale.variants.iter().any(|variant| variant.price != cheapest.price) {
            price = t!("From {price}", price = price);
        }
        let usual_price = cheapest.usual_price.filter(|usual_price| *usual_price > cheapest.price);
        view! {
            <strong>{price}</strong>
            {usual_price.map(|usual_price| view! {
                <s><span class="visually-hidden">{t!("Usually")}" "</span>{sale.format_price(usual_price)}</s>
            })}
        }
    });
    let render_time = |label: String, time| {
        let sale_zone_text = sale.listing.time_zone.format_localized(time);
        Either::Left((label + " ", view! { <LocalTime time sale_zone_text /> }))
    };
    let detail = match state {
        SaleState::Draft | SaleState::Upcoming => render_time(t!("Opens"), window.start_time),
        SaleState::Open => Either::Right(t!("{count} left", count = format_count(sale.stock().available.0))),
        SaleState::Paused => Either::Right(t!("Back soon")),
        SaleState::AllHeld => Either::Right(t!("Unpaid ones may come back")),
        SaleState::SoldOut => Either::Right(t!("All {count} sold", count = format_count(sale.stock().sold.0))),
        SaleState::Ended => render_time(t!("Ended"), window.end_time),
    };
    view! {
        <li>
            <a class="card" href=sale.path() data-state=state.code()>
                <Thumbnail image=sale.listing.images.first().copied() />
                <Badge state=state.code() label=state.label() />
                <h3>{sale.listing.name.clone()}</h3>
                <p class="price">{price}</p>
                <p class="muted">{detail}</p>
            </a>
        </li>
    }
    .into_any()
}
