//! Ranges of physical addresses, or of offsets in a file.

use std::fmt;

use serde::Deserialize;

/// `end` is one past the last byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    pub const ALL: Self = Self { start: 0, end: u64::MAX };

    /// `None` if it would be empty, or end past the last address.
    pub fn new(start: u64, size: u64) -> Option<Self> {
        Some(Self { start, end: start.checked_add(size).filter(|_| size > 0)? })
    }

    pub fn size(self) -> u64 {
        self.end - self.start
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn overlaps_any(self, others: &[Self]) -> bool {
        others.iter().any(|&other| self.overlaps(other))
    }

    /// The whole blocks that hold it.
    pub fn rounded_out(self, block: u64) -> Option<Self> {
        let end = self.end.checked_next_multiple_of(block)?;
        Some(Self { start: self.start - self.start % block, end })
    }

    /// Whether `others` together hold every byte of it.
    pub fn lies_in(self, others: &[Self]) -> bool {
        subtract(&[self], others).is_empty()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:#010x}..{:#010x}", self.start, self.end)
    }
}

/// What is in `spans` and in none of `holes`, in order and with neighbours joined.
pub fn subtract(spans: &[Span], holes: &[Span]) -> Vec<Span> {
    let holes = join(holes);
    let mut rest = Vec::new();
    for Span { mut start, end } in join(spans) {
        let first = holes.partition_point(|hole| hole.end <= start);
        for hole in holes[first..].iter().take_while(|hole| hole.start < end) {
            rest.push(Span { start, end: hole.start });
            start = hole.end;
        }
        rest.push(Span { start, end });
    }
    rest.retain(|span| span.start < span.end);
    rest
}

/// What is in both.
pub fn intersect(spans: &[Span], others: &[Span]) -> Vec<Span> {
    subtract(spans, &subtract(spans, others))
}

/// The lowest `count` bytes.
pub fn first_bytes(spans: &[Span], mut count: u64) -> Vec<Span> {
    let take = |span: Span| {
        let size = span.size().min(count);
        count -= size;
        Span::new(span.start, size)
    };
    join(spans).into_iter().filter_map(take).collect()
}

pub fn total_size(spans: &[Span]) -> u64 {
    join(spans).iter().map(|span| span.size()).sum()
}

/// In order, with those that touch or overlap made one.
pub fn join(spans: &[Span]) -> Vec<Span> {
    let mut joined = spans.to_vec();
    joined.sort_by(Ord::cmp);
    joined.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    joined
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn spans() -> impl Strategy<Value = Vec<Span>> {
        let span = (0..40u64, 1..12u64).prop_map(|(start, size)| Span::new(start, size).unwrap());
        prop::collection::vec(span, 0..6)
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn subtraction_is_right_for_every_byte(all in spans(), holes in spans()) {
            let rest = subtract(&all, &holes);
            for byte in (0..52).map(|at| Span::new(at, 1).unwrap()) {
                let stays = byte.overlaps_any(&all) && !byte.overlaps_any(&holes);
                prop_assert_eq!(byte.overlaps_any(&rest), stays);
            }
        }
    }
}
