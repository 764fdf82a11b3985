//! What advice names. It must work where only the binary was copied, so it names commands, and no file.

pub const BUILD_AOCX: &str = "socmem build-aocx";
pub const BOARD_MANUAL: &str = "`socmem manual board`";
pub const FIXES_MANUAL: &str = "`socmem manual fixing`";
