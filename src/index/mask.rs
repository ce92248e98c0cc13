//! The rows of one table that a search may return.
//!
//! A structure may keep its rows in an order of its own. A row's place in that order is its *slot*.

/// The slots in one word of a mask.
pub const SLOTS: usize = u32::BITS as usize;

/// A bit for each slot.
#[derive(Clone)]
pub struct Mask(pub(super) Vec<u32>);

impl Mask {
    pub(super) fn new(slots: usize, allows: impl Fn(usize) -> bool) -> Self {
        let mut words = vec![0; slots.div_ceil(SLOTS)];
        for slot in 0..slots {
            words[slot / SLOTS] |= u32::from(allows(slot)) << (slot % SLOTS);
        }
        Self(words)
    }

    #[inline]
    pub fn allows(&self, slot: usize) -> bool {
        self.0[slot / SLOTS] >> (slot % SLOTS) & 1 == 1
    }

    pub fn forbid(&mut self, slot: u32) {
        self.0[slot as usize / SLOTS] &= !(1 << (slot as usize % SLOTS));
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }

    pub(super) fn allows_fewer(&self, rows: u32) -> bool {
        let mut seen = 0;
        self.0.iter().all(|bits| {
            seen += bits.count_ones();
            seen < rows
        })
    }

    /// The rows in the allowed slots.
    pub(super) fn rows(&self, row_of_slot: Option<&[u32]>) -> Vec<u32> {
        let words = self.0.iter().enumerate();
        let slots = words.flat_map(|(word, &bits)| ones(bits).map(move |bit| word * SLOTS + bit));
        slots.map(|slot| row_of_slot.map_or(slot as u32, |rows| rows[slot])).collect()
    }
}

/// The positions of the set bits.
#[inline(always)]
pub fn ones(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
