//! Quantities and money. Both are whole numbers.

use std::ops::Mul;

use derive_more::{Add, AddAssign, Display, FromStr, Sub, SubAssign, Sum};
use serde::{Deserialize, Serialize};

use crate::text::{ENGLISH, Translator, translate_template};
use crate::translatable;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Add,
    AddAssign,
    Sub,
    SubAssign,
    Sum,
    Display,
    FromStr,
)]
#[serde(transparent)]
pub struct Quantity(pub i64);

impl Quantity {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    pub fn is_positive(self) -> bool {
        self.0 > 0
    }
}

/// An amount in a currency's ISO 4217 minor unit.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Add,
    AddAssign,
    Sub,
    SubAssign,
    Sum,
)]
#[serde(transparent)]
pub struct Money(pub i64);

impl Money {
    pub const ZERO: Self = Self(0);
}

impl Mul<Quantity> for Money {
    type Output = Self;

    fn mul(self, quantity: Quantity) -> Self {
        Self(self.0 * quantity.0)
    }
}

/// Formats `number` with English thousands separators: `12,500`.
pub fn format_count(number: i64) -> String {
    format_count_in(ENGLISH, number)
}

/// Formats `number` with the thousands separator of `translator`'s language.
pub fn format_count_in(translator: Translator, number: i64) -> String {
    if number < 1000 {
        return number.to_string();
    }
    let values = [("thousands", format_count_in(translator, number / 1000)), ("rest", format!("{:03}", number % 1000))];
    translate_template(translator, translatable!("{thousands},{rest}"), &values)
}
