//! The rules of the checkout, and of delivery addresses.

use super::{
    aggregate::SaleAggregate,
    orders::{SHOPPER_ACTOR, check_held},
};
use crate::{
    amounts::Money,
    command::CheckoutChoice,
    delivery::{Delivery, PostalAddress},
    error::{Result, RuleError},
    order::{Order, OrderState},
    payment::{PaymentMethod, list_payment_methods},
    risk_signal::RiskSignal,
    translatable,
};

impl SaleAggregate {
    /// Saves `address`, and starts or makes the payment. A field error leaves the hold as it is.
    pub(super) fn check_out(
        &mut self,
        order: Order,
        choice: CheckoutChoice,
        address: &PostalAddress,
        random_seed: u64,
    ) -> Result<()> {
        let (terms, checkout) = (self.sale.terms, self.checkout.as_ref().ok_or(RuleError::NotFound)?);
        let is_offered = match choice {
            CheckoutChoice::Pay(method) => {
                order.total() > Money::ZERO
                    && list_payment_methods(self.payment_options, terms.test_mode, checkout).contains(&method)
            }
            CheckoutChoice::ConfirmFree => order.total() == Money::ZERO,
            CheckoutChoice::SaveAddress => true,
        };
        if !is_offered {
            return Err(RuleError::invalid("do", translatable!("This sale does not offer that way to pay.")));
        }
        RuleError::check_fields(address.validate(terms.delivery, &checkout.countries))?;
        check_held(order)?;

        self.update_account(order, SHOPPER_ACTOR, |account, sale| {
            if choice == CheckoutChoice::Pay(PaymentMethod::Online) {
                account.begin_online_payment(sale)?;
            }
            account.order = sale.claim_order(account.order);
            match choice {
                CheckoutChoice::Pay(PaymentMethod::Online) | CheckoutChoice::SaveAddress => Ok(()),
                CheckoutChoice::Pay(PaymentMethod::PayLater) => {
                    account.begin_transfer(sale, encode_transfer_reference(random_seed));
                    Ok(())
                }
                // Claiming completes a free order that needs no address.
                _ if account.order.state != OrderState::Held => Ok(()),
                _ => account.pay_directly(sale, PaymentMethod::Test),
            }
        })?;
        if terms.delivery != Delivery::None {
            self.changes.delivery_addresses.insert(order.id.number, address.clone());
            let signals = RiskSignal::from_address(address).into_iter();
            self.changes.risk_signals.extend(signals.map(|signal| ((order.shopper_id, signal.digest), signal.label)));
        }
        if terms.delivery == Delivery::Ship {
            self.changes.saved_addresses.insert(order.shopper_id, address.clone());
        }
        Ok(())
    }

    /// Staff may send a parcel to any country.
    pub(super) fn correct_address(&mut self, order: Order, staff: &str, address: &PostalAddress) -> Result<()> {
        RuleError::check_fields(address.validate(self.sale.terms.delivery, &[]))?;
        self.changes.delivery_addresses.insert(order.id.number, address.clone());
        self.log_order_history(order, staff, "Corrected the address");
        self.log_activity(staff, format!("Corrected the address of order {}", order.id));
        Ok(())
    }
}

/// Returns a reference that is short enough to copy by hand, and has no letters that look like digits.
fn encode_transfer_reference(random_seed: u64) -> String {
    const ALPHABET: &[u8] = b"23456789ACDEFGHJKMNPQRTUVWXY";
    const BASE: u64 = ALPHABET.len() as u64;
    (0..10).map(|exponent| char::from(ALPHABET[(random_seed / BASE.pow(exponent) % BASE) as usize])).collect()
}
