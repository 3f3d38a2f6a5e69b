//! The demo's sample sales, one in each state. They are created through the same services as real sales.

use bytes::Bytes;
use doorbuster_domain::{
    amounts::{Money, Quantity},
    delivery::Delivery,
    live::{Mode, SaleState, Window},
    sale::{Listing, Sale, Terms},
    sale_input::{SaleInput, VariantInput},
    time::{DAY_SECONDS, HOUR_SECONDS, Timestamp},
};

use crate::{
    app_state::AppState,
    identity::Operator,
    infra::error::{Error, Result},
};

struct Sample {
    state: SaleState,
    mode: Mode,
    name: &'static str,
    description: &'static str,
    images: &'static [&'static [u8]],
    /// The sale price and the usual price.
    prices_in_dollars: (i64, i64),
    /// The name and the stock of each variant.
    variants: &'static [(&'static str, i64)],
    shopper_count: usize,
}

static SAMPLES: [Sample; 8] = [
    Sample {
        state: SaleState::Upcoming,
        mode: Mode::Rush,
        name: "Trail Runner",
        description: "A light shoe for long days on rough ground, made in one small run.\n\n\
                      - **238 g** in size 42\n- Knitted upper that dries quickly\n- 5 mm lugs for mud and wet rock\n\n\
                      It fits true to size. If you are between two, take the larger.",
        images: &[include_bytes!("images/runner.jpg"), include_bytes!("images/runner-night.jpg")],
        prices_in_dollars: (89, 149),
        variants: &[("40", 12), ("41", 20), ("42", 25), ("43", 20), ("44", 8)],
        shopper_count: 0,
    },
    Sample {
        state: SaleState::Upcoming,
        mode: Mode::Draw,
        name: "Night Runner",
        description: "The Trail Runner in a reflective knit. Ten pairs, by a draw that anyone can check.",
        images: &[include_bytes!("images/runner-night.jpg")],
        prices_in_dollars: (99, 169),
        variants: &[("", 10)],
        shopper_count: 24,
    },
    Sample {
        state: SaleState::Open,
        mode: Mode::Rush,
        name: "Studio Headphones",
        description: "Closed-back headphones that you can wear all day.\n\n- **40 hours** on one charge\n- Pads and battery that you can replace",
        images: &[include_bytes!("images/headphones.jpg")],
        prices_in_dollars: (129, 249),
        variants: &[("", 60)],
        shopper_count: 23,
    },
    Sample {
        state: SaleState::Paused,
        mode: Mode::Rush,
        name: "Arc Desk Lamp",
        description: "Warm, dimmable light on an arm that stays where you put it.",
        images: &[include_bytes!("images/lamp.jpg")],
        prices_in_dollars: (59, 110),
        variants: &[("", 30)],
        shopper_count: 6,
    },
    Sample {
        state: SaleState::AllHeld,
        mode: Mode::Rush,
        name: "Pour-Over Kettle",
        description: "A slow, steady pour, and a temperature held to the degree.",
        images: &[include_bytes!("images/kettle.jpg")],
        prices_in_dollars: (49, 95),
        variants: &[("", 5)],
        shopper_count: 5,
    },
    Sample {
        state: SaleState::SoldOut,
        mode: Mode::Rush,
        name: "First Pressing LP",
        description: "Twelve numbered copies on 180 g vinyl.",
        images: &[include_bytes!("images/record.jpg")],
        prices_in_dollars: (28, 40),
        variants: &[("", 12)],
        shopper_count: 12,
    },
    Sample {
        state: SaleState::Ended,
        mode: Mode::Rush,
        name: "Rangefinder 35",
        description: "A mechanical camera with a 35 mm lens, serviced and ready for film.",
        images: &[include_bytes!("images/camera.jpg")],
        prices_in_dollars: (340, 520),
        variants: &[("", 15)],
        shopper_count: 11,
    },
    Sample {
        state: SaleState::Draft,
        mode: Mode::Rush,
        name: "Day Pack",
        description: "Twenty litres of waxed canvas, with a sleeve for a laptop.",
        images: &[include_bytes!("images/backpack.jpg")],
        prices_in_dollars: (65, 120),
        variants: &[("Small", 20), ("Large", 20)],
        shopper_count: 0,
    },
];

/// Creates each sample that is missing or has left its state. Returns the sale that opens in a minute.
pub async fn create_samples(state: &AppState) -> Result<Sale> {
    let operator = Operator::console();
    let sales = state.catalog.list_sales(&operator, None, 1000).await?;
    let [upcoming, others @ ..] = &SAMPLES;
    for sample in others {
        if !sales.iter().any(|sale| sale.listing.name == sample.name && sale.state(state.now()) == sample.state) {
            create_sample(state, &operator, sample).await?;
        }
    }
    let Some(unused) = sales.iter().find(|sale| sale.listing.name == upcoming.name && !sale.is_in_use()) else {
        return create_sample(state, &operator, upcoming).await;
    };
    let reschedule = move |_: &Sale, input: &mut SaleInput, now| {
        (input.terms.window, input.terms.published) = (build_window(upcoming, now), true);
        Ok(())
    };
    state.catalog.revise_sale(&operator, unused.id, "Moved", reschedule).await
}

fn build_window(sample: &Sample, now: Timestamp) -> Window {
    let now = Timestamp(now.0 / 1000 * 1000);
    let (delay_seconds, duration_seconds) = match sample.state {
        SaleState::Upcoming if sample.mode == Mode::Draw => (600, HOUR_SECONDS),
        SaleState::Upcoming => (60, HOUR_SECONDS),
        SaleState::Draft => (3 * DAY_SECONDS, DAY_SECONDS),
        _ => (-HOUR_SECONDS, 2 * DAY_SECONDS),
    };
    Window {
        start_time: now.add_seconds(delay_seconds),
        end_time: now.add_seconds(delay_seconds + duration_seconds),
        paused: false,
    }
}

async fn create_sample(state: &AppState, operator: &Operator, sample: &Sample) -> Result<Sale> {
    let mut images = Vec::new();
    for file in sample.images {
        images.push(state.images.add(operator, sample.name, Bytes::from_static(file)).await?);
    }
    let variants = sample.variants.iter().map(|(name, stock)| VariantInput {
        id: None,
        name: (*name).to_owned(),
        price: Money(sample.prices_in_dollars.0 * 100),
        usual_price: Some(Money(sample.prices_in_dollars.1 * 100)),
        stock: Some(Quantity(*stock)),
    });
    let input = SaleInput {
        listing: Listing {
            name: sample.name.to_owned(),
            description: sample.description.to_owned(),
            images,
            ..Listing::default()
        },
        terms: Terms {
            published: sample.state != SaleState::Draft,
            window: build_window(sample, state.now()),
            mode: sample.mode,
            delivery: Delivery::Ship,
            shipping: Money(500),
            hold_seconds: if sample.state == SaleState::AllHeld { DAY_SECONDS } else { 600 },
            ..Terms::default()
        },
        variants: variants.collect(),
        import_key: None,
    };
    let sale = state.catalog.create_sale(operator, input).await?;

    let variant_id = sale.variants.first().ok_or(Error::NotFound)?.id;
    let emails: Vec<String> = (1..=sample.shopper_count).map(|number| format!("shopper{number}@example.com")).collect();
    for token in state.shoppers.create_tokens(operator, &emails).await? {
        let shopper = state.shoppers.authenticate(&token)?;
        if sample.mode == Mode::Draw {
            state.orders.join_waitlist(&shopper, sale.id, variant_id, Quantity::ONE).await?;
            continue;
        }
        let order = state.orders.reserve(&shopper, sale.id, variant_id, Quantity::ONE, None).await?;
        if sample.state != SaleState::AllHeld {
            state.payments.mark_paid(operator, order.id).await?;
        }
    }
    match sample.state {
        SaleState::Paused => state.catalog.set_paused(operator, sale.id, true).await,
        SaleState::Ended => state.catalog.end_sale(operator, sale.id).await,
        _ => Ok(sale),
    }
}
