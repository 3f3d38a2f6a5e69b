//! The input from which a sale is created or revised.

mod validation;

pub use self::validation::{MAX_IMAGES, MAX_STOCK, MAX_VARIANTS, format_variant_field};
use crate::{
    amounts::{Money, Quantity},
    ids::VariantId,
    sale::{Listing, Sale, Terms},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SaleInput {
    pub listing: Listing,
    pub terms: Terms,
    pub variants: Vec<VariantInput>,
    /// For a sale made from a file: a digest of what the file called it.
    pub import_key: Option<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VariantInput {
    /// `None` for a new variant.
    pub id: Option<VariantId>,
    pub name: String,
    pub price: Money,
    pub usual_price: Option<Money>,
    /// `None` leaves the stock as it is.
    pub stock: Option<Quantity>,
}

impl SaleInput {
    pub fn from_sale(sale: &Sale) -> Self {
        let variants = sale.variants.iter().map(|variant| VariantInput {
            id: Some(variant.id),
            name: variant.name.clone(),
            price: variant.price,
            usual_price: variant.usual_price,
            stock: None,
        });
        Self { listing: sale.listing.clone(), terms: sale.terms, variants: variants.collect(), import_key: None }
    }

    /// A new sale with the same goods and all of their stock.
    pub fn copy_from(sale: &Sale) -> Self {
        let mut input = Self::from_sale(sale);
        for (variant_input, variant) in input.variants.iter_mut().zip(&sale.variants) {
            (variant_input.id, variant_input.stock) = (None, Some(variant.stock.total()));
        }
        input.terms.window.paused = false;
        input
    }

    pub fn is_priced(&self) -> bool {
        self.terms.shipping_charge() > Money::ZERO || self.variants.iter().any(|variant| variant.price > Money::ZERO)
    }
}
