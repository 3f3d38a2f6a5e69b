//! Converts amounts between ISO 4217 minor units and Stripe's units, which differ for a few currencies.

use doorbuster_domain::{amounts::Money, currency::Currency};

/// Returns the number of Stripe units in one minor unit, as a numerator and a denominator.
fn get_scale(currency: Currency) -> (i64, i64) {
    match currency.code() {
        "ISK" | "UGX" => (100, 1),
        "MGA" => (1, 100),
        _ => (1, 1),
    }
}

/// Fails, with a message for staff, if Stripe's units cannot represent `amount`.
pub fn to_stripe_units(currency: Currency, amount: Money) -> Result<i64, String> {
    let (numerator, denominator) = get_scale(currency);
    match amount.0.checked_mul(numerator) {
        Some(scaled) if scaled % denominator == 0 => Ok(scaled / denominator),
        _ => Err(format!("Stripe cannot move {} exactly.", currency.format(amount))),
    }
}

/// A missing amount is zero.
pub fn from_stripe_units(currency: Currency, units: Option<i64>) -> Money {
    let (numerator, denominator) = get_scale(currency);
    Money(units.unwrap_or_default().saturating_mul(denominator) / numerator)
}
