//! Where the packages put the files that socmem names. A board has no checkout.

use crate::system::{Chip, Fix};

pub const BUILD_AOCX: &str = "/usr/share/socmem/kernels/build-aocx";
pub const BOARD_MANUAL: &str = "/usr/share/doc/socmem/docs/board.md";
pub const FIXES_MANUAL: &str = "/usr/share/doc/socmem/docs/cures.md";
pub const LAYER: &str = "/usr/lib/socmem/layer.so";
const OTHER_CHIPS_MANUAL: &str = "/usr/share/doc/socmem/docs/zynq.md";

/// `usual`, unless the chip is too unlike a Cyclone V for that page's steps.
pub fn manual(usual: &'static str, chip: Option<&Chip>) -> &'static str {
    if chip.is_none_or(|chip| chip.has_fix(Fix::UBootBridges)) { usual } else { OTHER_CHIPS_MANUAL }
}
