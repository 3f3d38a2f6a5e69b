//! Waitlist entries, and the blocks that keep each variant's waitlist in rank order.
//!
//! A million ranks could not be written row by row in the seconds after a draw, so they are packed into blocks.

use std::{collections::BTreeMap, fmt::Write};

use strum::{EnumString, IntoStaticStr};

use crate::{
    amounts::Quantity,
    draw::rank_tickets,
    ids::{PersonId, ShopperId, Ticket, VariantId},
};

pub const RANKS_PER_BLOCK: i64 = 2048;
pub const SLOT_BYTES: i64 = 8;
pub const VALUES_PER_DRAW_PART: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum EntryState {
    Waiting,
    Served,
    /// The shopper left, or was no longer allowed to buy on reaching the front.
    Dropped,
}

#[derive(Clone, Copy, Debug, PartialEq, sqlx::FromRow)]
pub struct WaitlistEntry {
    /// From 1 within the sale, in order of arrival.
    pub number: i64,
    pub ticket: Ticket,
    pub variant_id: VariantId,
    pub shopper_id: ShopperId,
    #[sqlx(rename = "person")]
    pub person_id: PersonId,
    pub quantity: Quantity,
    pub state: EntryState,
    /// From 0 within the variant's waitlist. `None` for an entry in the draw, whose rank is stored with the draw.
    #[sqlx(rename = "turn")]
    pub rank: Option<i64>,
}

/// One rank in a block. The default value marks an entry that no longer waits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Slot {
    pub entry_number: u32,
    pub quantity: u32,
}

impl Slot {
    pub fn new(entry_number: i64, quantity: Quantity) -> Self {
        Self { entry_number: entry_number as u32, quantity: quantity.0 as u32 }
    }

    pub fn decode_all(bytes: &[u8]) -> impl Iterator<Item = Self> {
        let words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        words.map(|word| Self { entry_number: word as u32, quantity: (word >> 32) as u32 })
    }

    pub fn encode_all(slots: &[Self]) -> Vec<u8> {
        let encode = |slot: &Self| (u64::from(slot.quantity) << 32 | u64::from(slot.entry_number)).to_le_bytes();
        slots.iter().map(encode).collect::<Vec<_>>().into_flattened()
    }

    pub fn is_waiting(&self) -> bool {
        self.quantity > 0
    }
}

/// Identifies the block that holds the ranks from `index * RANKS_PER_BLOCK`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockKey {
    pub variant_id: VariantId,
    pub index: i64,
}

impl BlockKey {
    pub fn for_rank(variant_id: VariantId, rank: i64) -> Self {
        Self { variant_id, index: rank / RANKS_PER_BLOCK }
    }
}

/// What a transaction knows of one block.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// All slots if `is_loaded`; otherwise only those to append to the stored ones.
    pub slots: Vec<Slot>,
    pub is_loaded: bool,
    pub is_modified: bool,
    /// The smallest waiting quantity among the stored slots, while they are not loaded.
    pub stored_min_quantity: Option<Quantity>,
}

impl Block {
    /// Returns the smallest quantity that anyone in the block waits for.
    pub fn find_min_quantity(&self) -> Option<Quantity> {
        let quantities = self.slots.iter().filter(|slot| slot.is_waiting()).map(|slot| Quantity(slot.quantity.into()));
        quantities.chain(self.stored_min_quantity).min()
    }
}

#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct DrawEntrant {
    pub number: i64,
    pub quantity: Quantity,
    pub ticket: Ticket,
    pub variant_id: VariantId,
}

/// A row of the `draw_parts` table. Values are little-endian.
#[derive(Clone, Debug, PartialEq)]
pub struct DrawPart {
    /// 64-bit tickets, in the draw's order.
    pub tickets: Vec<u8>,
    /// 32-bit ranks within each entry's variant, in order of entry number.
    pub ranks: Vec<u8>,
}

/// A draw's ranking in its stored form.
#[derive(Clone, Debug)]
pub struct DrawResult {
    /// The highest entry number when the draw was frozen.
    pub frozen_count: i64,
    pub blocks: Vec<(BlockKey, Vec<Slot>)>,
    pub parts: Vec<DrawPart>,
}

impl DrawResult {
    pub fn compute(secret: &str, entrants: &[DrawEntrant], frozen_count: i64) -> Self {
        const TICKET_CHARS: usize = 16;
        let mut ticket_texts = String::new();
        entrants.iter().for_each(|entrant| _ = write!(ticket_texts, "{}", entrant.ticket));
        let mut waitlists: BTreeMap<VariantId, Vec<Slot>> = BTreeMap::new();
        let mut ranks = vec![[0; 4]; frozen_count as usize];
        let mut tickets = Vec::new();
        for index in rank_tickets(secret, ticket_texts.as_bytes().as_chunks::<TICKET_CHARS>().0) {
            let entrant = entrants[index];
            let waitlist = waitlists.entry(entrant.variant_id).or_default();
            ranks[entrant.number as usize - 1] = (waitlist.len() as u32).to_le_bytes();
            waitlist.push(Slot::new(entrant.number, entrant.quantity));
            tickets.push(entrant.ticket.0.to_le_bytes());
        }

        let blocks = waitlists.iter().flat_map(|(&variant_id, waitlist)| {
            let chunks = waitlist.chunks(RANKS_PER_BLOCK as usize).zip(0..);
            chunks.map(move |(slots, index)| (BlockKey { variant_id, index }, slots.to_vec()))
        });
        let mut ticket_chunks = tickets.chunks(VALUES_PER_DRAW_PART);
        let parts = ranks.chunks(VALUES_PER_DRAW_PART).map(|ranks| DrawPart {
            tickets: ticket_chunks.next().unwrap_or_default().as_flattened().to_vec(),
            ranks: ranks.as_flattened().to_vec(),
        });
        Self { frozen_count, blocks: blocks.collect(), parts: parts.collect() }
    }
}

impl DrawPart {
    /// Returns the index of the part that holds the rank of the entry `entry_number`.
    pub fn find_index(entry_number: i64) -> i64 {
        (entry_number - 1) / VALUES_PER_DRAW_PART as i64
    }

    /// Reads the rank of the entry `entry_number` from its part's `ranks`.
    pub fn decode_rank(ranks: &[u8], entry_number: i64) -> Option<i64> {
        let bytes = ranks.as_chunks().0.get((entry_number - 1) as usize % VALUES_PER_DRAW_PART)?;
        Some(u32::from_le_bytes(*bytes).into())
    }
}
