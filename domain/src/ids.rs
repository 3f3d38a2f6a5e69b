//! Identifiers. On the wire they are strings, because JavaScript and Lua round large numbers.

use std::{fmt, marker::PhantomData, str::FromStr};

use derive_more::{Display, FromStr};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone, Copy, Debug, Display, FromStr, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SaleId(pub i64);

#[derive(Clone, Copy, Debug, Display, FromStr, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariantId(pub i64);

/// One account, which is one email address.
#[derive(Clone, Copy, Debug, Display, FromStr, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShopperId(pub i64);

/// One mailbox with all its aliases. Limits count per person.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PersonId(pub i64);

#[derive(Clone, Copy, Debug, Display, FromStr, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ImageId(pub i64);

/// Orders are numbered within their sale, so the id also says which sale to lock.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[display("{sale_id}-{number}")]
pub struct OrderId {
    pub sale_id: SaleId,
    pub number: i64,
}

impl ImageId {
    /// Joins `images` with spaces, as the sale form and the `listings` table hold them.
    pub fn join_list(images: &[Self]) -> String {
        images.iter().map(Self::to_string).collect::<Vec<_>>().join(" ")
    }

    pub fn parse_list(list: &str) -> Vec<Self> {
        list.split(' ').filter_map(|id| id.parse().ok()).collect()
    }
}

impl FromStr for OrderId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (sale, number) = text.split_once('-').unwrap_or_default();
        Ok(Self { sale_id: SaleId(sale.parse()?), number: number.parse()? })
    }
}

/// Identifies a waitlist entry in public, without identifying its shopper.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq)]
#[display("{_0:016x}")]
pub struct Ticket(pub i64);

struct IdVisitor<Id>(PhantomData<Id>);

impl<Id: FromStr> de::Visitor<'_> for IdVisitor<Id> {
    type Value = Id;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an id")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Id, E> {
        text.parse().map_err(|_| E::custom("not an id that this shop gave out"))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Id, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! impl_serde_as_string {
    ($($id:ty),*) => {$(
        impl Serialize for $id {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $id {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(IdVisitor(PhantomData))
            }
        }
    )*};
}

impl_serde_as_string!(SaleId, VariantId, OrderId, ImageId);
