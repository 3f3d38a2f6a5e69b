//! Conversions between domain types and MySQL column values, for bound parameters and `FromRow`.

use sqlx::{
    Decode, Encode, MySql, Type,
    encode::IsNull,
    error::BoxDynError,
    mysql::{MySqlTypeInfo, MySqlValueRef},
};

use crate::{
    amounts::{Money, Quantity},
    currency::Currency,
    delivery::Delivery,
    ids::{ImageId, PersonId, SaleId, ShopperId, Ticket, VariantId},
    live::Mode,
    order::OrderState,
    payment::{PaymentMethod, PaymentState, RefundState, TaxRate},
    role::Role,
    time::Timestamp,
    time_zone::TimeZone,
    waitlist::EntryState,
};

/// Stores `$type` as `$column`, by way of `$encode` and `$decode`.
macro_rules! impl_column {
    ($type:ty, $column:ty, $encode:expr, $decode:expr) => {
        impl Type<MySql> for $type {
            fn type_info() -> MySqlTypeInfo {
                <$column as Type<MySql>>::type_info()
            }

            fn compatible(type_info: &MySqlTypeInfo) -> bool {
                <$column as Type<MySql>>::compatible(type_info)
            }
        }

        impl Encode<'_, MySql> for $type {
            fn encode_by_ref(&self, buffer: &mut Vec<u8>) -> Result<IsNull, BoxDynError> {
                let encode: fn(&Self) -> $column = $encode;
                <$column as Encode<MySql>>::encode(encode(self), buffer)
            }
        }

        impl Decode<'_, MySql> for $type {
            fn decode(value: MySqlValueRef) -> Result<Self, BoxDynError> {
                let decode: fn($column) -> Option<Self> = $decode;
                let stored = <$column as Decode<MySql>>::decode(value)?;
                decode(stored).ok_or_else(|| format!("{stored:?} is not a valid {}", stringify!($type)).into())
            }
        }
    };
}

macro_rules! impl_integer_columns {
    ($($type:ty),*) => {$( impl_column!($type, i64, |value| value.0, |stored| Some(Self(stored))); )*};
}

macro_rules! impl_enum_columns {
    ($($type:ty),*) => {$( impl_column!($type, &str, |value| value.into(), |stored| stored.parse().ok()); )*};
}

impl_integer_columns!(SaleId, VariantId, ShopperId, PersonId, ImageId, Ticket, Quantity, Money, TaxRate, Timestamp);
impl_enum_columns!(Mode, Delivery, OrderState, EntryState, PaymentMethod, PaymentState, RefundState, Role);
impl_column!(Currency, &str, |currency| currency.code(), Currency::from_code);
impl_column!(TimeZone, &str, TimeZone::name, TimeZone::from_name);
