#[cfg(any(target_arch = "arm", target_arch = "aarch64", target_arch = "x86_64"))]
mod accesses;
#[cfg(target_arch = "x86_64")]
mod fences;
mod learning;
mod pool;
mod routines;
#[cfg(any(target_arch = "arm", target_arch = "aarch64", target_arch = "x86_64"))]
mod watch;

use super::Direction;

const DIRECTIONS: [Direction; 2] = [Direction::Write, Direction::Read];
