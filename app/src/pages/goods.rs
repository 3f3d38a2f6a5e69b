//! The goods page of one sale.

use std::sync::Arc;

use doorbuster_domain::{
    delivery::Delivery,
    ids::ImageId,
    live::{Mode, SaleState},
    sale::Sale,
    time::Timestamp,
};
use leptos::prelude::*;
use leptos_meta::Meta;

use super::{
    layout::StorefrontLayout,
    route::{load_page, parse_path_parameter},
};
use crate::{
    components::{Markdown, PostButton},
    islands::BuyBox,
    layout::Bundle,
    presentation::{ImageIdExt, SaleExt, TimeZoneExt, format_count, format_duration, get_country_name},
    site::use_site,
    t,
};

#[component]
pub fn GoodsRoute() -> impl IntoView {
    load_page(|backend| async move {
        let sale = backend.get_sale(parse_path_parameter("id")?).await?;
        Ok(view! { <GoodsPage sale now=backend.now() /> })
    })
}

#[component]
pub fn GoodsPage(sale: Arc<Sale>, now: Timestamp) -> impl IntoView {
    let (state, terms) = (sale.state(now), sale.terms);
    let is_before_start = matches!(state, SaleState::Draft | SaleState::Upcoming);
    let countdown_target = if is_before_start { terms.window.start_time } else { terms.window.end_time };
    let sale_zone_text = sale.listing.time_zone.format_localized(countdown_target);
    view! {
        <StorefrontLayout title=sale.listing.name.clone() bundle=Some(Bundle::Core)>
            <SocialPreview sale=Arc::clone(&sale) />
            {(state == SaleState::Draft).then(|| view! {
                <p class="callout">
                    "This is a preview. Shoppers cannot see the sale until you publish it. "
                    <a href=sale.admin_path()>"Back to the admin"</a>
                </p>
            })}
            {terms.test_mode.then(|| view! {
                <p class="callout warn">{t!("This is a test sale. No money is taken, and nothing is sent.")}</p>
            })}
            <article class="goods">
                <Gallery name=sale.listing.name.clone() images=sale.listing.images.clone() />
                <div class="goods-panel">
                    <h1>{sale.listing.name.clone()}</h1>
                    <BuyBox sale=sale.to_live() rendered_state=state sale_zone_text />
                    <noscript><p class="hint">{t!("Scripts are off, so reload this page for the latest stock.")}</p></noscript>
                    <SaleTerms sale=Arc::clone(&sale) state />
                    {(terms.mode == Mode::Draw).then(|| view! {
                        <p class="hint draw-promise">
                            {t!("Draw commitment")} " " <code class="digest">{sale.commitment.clone()}</code> " "
                            <a href=format!("{}/draw", sale.path())>{t!("Check this draw")}</a>
                        </p>
                    })}
                </div>
                <Markdown source=sale.listing.description.clone() />
            </article>
        </StorefrontLayout>
    }
}

#[component]
fn SaleTerms(sale: Arc<Sale>, state: SaleState) -> impl IntoView {
    let (terms, countries) = (sale.terms, &sale.listing.checkout.countries);
    let mut lines = vec![
        t!("Limit {count} per person", count = format_count(terms.limit_per_shopper.0)),
        t!("Once it is yours, you have {time} to pay", time = format_duration(terms.hold_seconds)),
    ];
    lines.extend(terms.invite_only.then(|| t!("By invitation only")));
    let charge = sale.format_price(terms.shipping);
    lines.extend(match terms.delivery {
        Delivery::None => None,
        Delivery::Pickup => Some(t!("For pickup: {place}", place = sale.listing.checkout.pickup_note)),
        Delivery::Ship if countries.is_empty() => Some(t!("Shipping worldwide: {charge}", charge = charge)),
        Delivery::Ship => {
            let names = countries.iter().map(|code| get_country_name(code)).collect::<Vec<_>>().join(", ");
            Some(t!("Shipping to {countries}: {charge}", countries = names, charge = charge))
        }
    });
    view! {
        <ul class="assurances">
            {lines.into_iter().map(|line| view! { <li>{line}</li> }).collect_view()}
            {(state == SaleState::Upcoming).then(|| view! {
                <li><a href=format!("{}/calendar.ics", sale.path())>{t!("Add the opening to your calendar")}</a></li>
                <li><PostButton action=format!("{}/remind", sale.path()) class="link" label=t!("Remind me by mail") /></li>
            })}
        </ul>
    }
}

#[component]
fn Gallery(name: String, images: Vec<ImageId>) -> impl IntoView {
    if images.is_empty() {
        return view! { <div class="gallery"><div class="slides no-image"></div></div> }.into_any();
    }
    let slides = images.iter().zip(1..).map(|(image, number)| {
        view! {
            <img
                id=format!("picture-{number}")
                src=image.large_path()
                alt=t!("{name}, picture {number}", name = name, number = number)
                loading=(number > 1).then_some("lazy")
            />
        }
    });
    let links = images.iter().zip(1..).map(|(image, number)| {
        view! {
            <a href=format!("#picture-{number}")>
                <img src=image.small_path() alt=t!("Show picture {number}", number = number) />
            </a>
        }
    });
    view! {
        <div class="gallery">
            <div class="slides" tabindex="0" role="group" aria-label=t!("Pictures")>{slides.collect_view()}</div>
            {(images.len() > 1).then(|| view! { <div class="slide-links">{links.collect_view()}</div> })}
        </div>
    }
    .into_any()
}

/// The description and Open Graph tags.
#[component]
fn SocialPreview(sale: Arc<Sale>) -> impl IntoView {
    let (site, listing) = (use_site(), &sale.listing);
    let price = sale.variants.iter().map(|variant| variant.price).min().unwrap_or_default();
    let start_time = listing.time_zone.format_localized(sale.terms.window.start_time);
    let summary = format!("{} · {}", sale.format_price(price), t!("Opens {time}", time = start_time));
    view! {
        <Meta name="description" content=summary.clone() />
        <Meta name="twitter:card" content="summary_large_image" />
        <Meta property="og:type" content="website" />
        <Meta property="og:site_name" content=site.profile.name.clone() />
        <Meta property="og:title" content=listing.name.clone() />
        <Meta property="og:description" content=summary />
        <Meta property="og:url" content=site.url(&sale.path()) />
        {listing.images.first().map(|image| view! { <Meta property="og:image" content=site.url(&image.large_path()) /> })}
    }
    .into_any()
}
