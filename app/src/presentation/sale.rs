//! Paths and prices of a sale.

use doorbuster_domain::{
    amounts::Money,
    ids::ImageId,
    live::{LiveSale, LiveVariant},
    sale::Sale,
};

use super::CurrencyExt;
use crate::t;

pub trait SaleExt {
    /// The path of the goods page.
    fn path(&self) -> String;

    fn admin_path(&self) -> String;

    /// Formats `price` in the sale's currency, or as "Free" if it is zero.
    fn format_price(&self, price: Money) -> String;

    fn to_live(&self) -> LiveSale;
}

impl SaleExt for Sale {
    fn path(&self) -> String {
        format!("/sales/{}", self.id)
    }

    fn admin_path(&self) -> String {
        format!("/admin/sales/{}", self.id)
    }

    fn format_price(&self, price: Money) -> String {
        if price == Money::ZERO { t!("Free") } else { self.terms.currency.format_localized(price) }
    }

    fn to_live(&self) -> LiveSale {
        let variants = self.variants.iter().map(|variant| {
            let usual_price = variant.usual_price.filter(|usual_price| *usual_price > variant.price);
            LiveVariant {
                id: variant.id,
                name: variant.name.clone(),
                price: self.format_price(variant.price),
                usual_price: usual_price.map(|usual_price| self.format_price(usual_price)),
                stock: variant.stock,
                waitlist: variant.waitlist,
            }
        });
        LiveSale {
            id: self.id,
            window: self.terms.window,
            limit_per_shopper: self.terms.limit_per_shopper,
            mode: self.terms.mode,
            awaits_draw: self.terms.awaits_draw(self.draw_stage),
            notice: self.notice.clone(),
            variants: variants.collect(),
        }
    }
}

pub trait ImageIdExt {
    fn large_path(self) -> String;

    fn small_path(self) -> String;
}

impl ImageIdExt for ImageId {
    fn large_path(self) -> String {
        format!("/pictures/{self}/large.jpg")
    }

    fn small_path(self) -> String {
        format!("/pictures/{self}/small.jpg")
    }
}
