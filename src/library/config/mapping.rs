//! The ways in which a region can be mapped.

use crate::names::named_enum;

named_enum! {
    /// `Sync` and `Plain` open the file with and without O_SYNC. The others are u-dma-buf's.
    Mapping {
        Cached = "cached",
        Plain = "plain",
        Sync = "sync",
        Uncached = "uncached",
        WriteCombined = "write-combined",
    }
}
