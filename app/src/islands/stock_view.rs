//! The buy box's price, variant picker and stock bar.

use doorbuster_domain::{
    ids::VariantId,
    live::{LiveSale, LiveVariant, Stock},
};
use leptos::prelude::*;

use crate::{presentation::format_count, t};

#[component]
pub fn Price(variant: Memo<Option<LiveVariant>>) -> impl IntoView {
    let usual_price = move || variant.get().and_then(|variant| variant.usual_price);
    view! {
        <p class="price">
            <strong>{move || variant.get().map(|variant| variant.price)}</strong>
            {move || usual_price().map(|usual| view! { <s><span class="visually-hidden">{t!("Usually")}" "</span>{usual}</s> })}
        </p>
    }
}

#[component]
pub fn VariantPicker(sale: RwSignal<LiveSale>, selected_variant_id: RwSignal<VariantId>) -> impl IntoView {
    // Separate from the stock, so that an update does not rebuild the chip that has the focus.
    let labels = Memo::new(move |_| {
        sale.with(|sale| {
            let prices_differ = sale.variants.windows(2).any(|pair| pair[0].price != pair[1].price);
            let label = |variant: &LiveVariant| {
                if prices_differ { format!("{} · {}", variant.name, variant.price) } else { variant.name.clone() }
            };
            sale.variants.iter().map(|variant| (variant.id, label(variant))).collect::<Vec<_>>()
        })
    });
    let render_chip = move |(id, label): (VariantId, String)| {
        let is_unavailable = move || {
            sale.with(|sale| sale.find_variant(id).is_none_or(|variant| !variant.stock.available.is_positive()))
        };
        view! {
            <label class=move || if is_unavailable() { "chip gone" } else { "chip" }>
                <input
                    type="radio"
                    name="variant_id"
                    value=id.to_string()
                    checked=selected_variant_id.get_untracked() == id
                    on:change=move |_| selected_variant_id.set(id)
                />
                <span>{label}</span>
                <span class="visually-hidden">{move || if is_unavailable() { t!(", none left") } else { " ".to_owned() }}</span>
            </label>
        }
    };
    view! {
        <fieldset class="chips" hidden=move || labels.with(|labels| labels.len() < 2)>
            <legend>{t!("Choose an option")}</legend>
            {move || labels.get().into_iter().map(render_chip).collect_view()}
        </fieldset>
    }
}

#[component]
pub fn StockBar(variant: Memo<Option<LiveVariant>>, stock: Memo<Stock>, shows_name: bool) -> impl IntoView {
    let name = move || variant.get().filter(|_| shows_name).map(|variant| format!("{}: ", variant.name));
    let text = move || {
        let stock = stock.get();
        let waiting = variant.get().map_or(0, |variant| variant.waitlist.waiting);
        let mut text =
            t!("{left} of {total} left", left = format_count(stock.available.0), total = format_count(stock.total().0));
        if stock.held.is_positive() {
            text = text + " · " + &t!("{count} held, not yet paid", count = format_count(stock.held.0));
        }
        if waiting > 0 {
            text = text + " · " + &t!("{count} in line", count = format_count(waiting));
        }
        text
    };
    view! {
        <div class="stock">
            <progress
                aria-hidden="true"
                max=move || stock.get().total().0.max(1).to_string()
                value=move || stock.get().available.to_string()
            ></progress>
            <p>{name}<span data-testid="stock">{text}</span></p>
        </div>
    }
}
