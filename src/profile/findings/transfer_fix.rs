//! The cause of slow transfers on each kind of machine, and a fix that would work for this program.

use crate::platform::Platform;
use crate::profile::observed::{CallKind, CallTotal, Observed};
use crate::report::fix;
use crate::units::MIB;

const PINNED: &str = "pinned memory (a mapped CL_MEM_ALLOC_HOST_PTR buffer)";

/// With fewer of its bytes boosted, a kind of transfer still has much to gain.
const NEARLY_ALL: f64 = 0.9;

/// How a program asks for a transfer.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Plain,
    Creation,
    Migration,
    RectOrImage,
}

impl Way {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Creation, Self::Migration, Self::RectOrImage];

    fn of(call: &CallTotal) -> Self {
        match call.name.as_str() {
            _ if call.is_creation() => Self::Creation,
            name if name.contains("Migrate") => Self::Migration,
            name if name.contains("Rect") || name.contains("Image") => Self::RectOrImage,
            _ => Self::Plain,
        }
    }
}

/// Slow calls of one kind and way.
#[derive(Clone, Copy)]
pub struct Slow {
    pub kind: CallKind,
    pub way: Way,
    pub mean_bytes: u64,
}

impl Slow {
    pub fn has(&self, call: &CallTotal) -> bool {
        call.kind == self.kind && Way::of(call) == self.way
    }

    fn share(&self, observed: &Observed, part: fn(&CallTotal) -> u64) -> f64 {
        let sum = |field| observed.sum(|call| self.has(call), field) as f64;
        sum(part) / sum(|call| call.bytes).max(1.0)
    }

    fn is_boosted(&self, observed: &Observed) -> bool {
        // Older traces counted only the calls.
        let bytes = |call: &CallTotal| match call.boosted_bytes {
            0 => (call.bytes / call.count.max(1)).saturating_mul(call.boosted),
            bytes => bytes,
        };
        self.share(observed, bytes) >= NEARLY_ALL
    }

    /// They went through socmem, and nothing kept it from its fastest way.
    pub fn is_at_best(&self, observed: &Observed) -> bool {
        self.is_boosted(observed) && observed.machine.view_obstacle.is_none()
    }

    /// The share of the bytes that `boost` takes. The layer counts them by its own rule, so only
    /// another tool's trace needs a guess.
    fn boostable_share(&self, observed: &Observed) -> f64 {
        if observed.is_boosted {
            return self.share(observed, |call| call.boosted_bytes);
        }
        if observed.calls.iter().any(|call| call.boostable_bytes.is_some()) {
            return self.share(observed, |call| call.boostable_bytes.unwrap_or(0));
        }
        let is_large =
            observed.machine.platform() != Platform::BehindLink || self.mean_bytes >= MIB;
        f64::from(u8::from(self.way != Way::Migration && is_large))
    }
}

fn would_gain_from_boost(observed: &Observed, slow: &[Slow]) -> bool {
    !observed.is_boosted && slow.iter().any(|it| it.boostable_share(observed) >= 0.5)
}

/// A sentence on the cause, and the fix.
pub fn advice(observed: &Observed, slow: &[Slow]) -> (&'static str, String) {
    let boost = observed.boost_command();
    let is_at_best = slow.iter().all(|it| it.is_at_best(observed));
    match observed.machine.platform() {
        Platform::AlteraSoc if is_at_best => (
            "They went through socmem, which speeds up writes far more than reads.",
            "Move less data, and above all read less back.".into(),
        ),
        Platform::AlteraSoc if observed.machine.has_two_banks() => (
            "A plain buffer lies in the FPGA's own DDR, and is copied there word by word (inferred).",
            "Create the buffers with CL_MEM_ALLOC_HOST_PTR, so that they lie in the shared DDR. "
                .to_owned()
                + &for_altera(observed, slow),
        ),
        Platform::AlteraSoc => (
            "Altera's driver turns the cache off for its buffers (inferred).",
            for_altera(observed, slow),
        ),
        Platform::OtherSoc => (
            "The buffer is probably not cached (inferred).",
            "Run `socmem bench`, which times each way into this board's shared memory.".into(),
        ),
        Platform::HostMemory => (
            "This device works in the host's memory, so a transfer is only a copy.",
            "Map the buffers instead of copying them; `socmem bench paths` shows the gain.".into(),
        ),
        Platform::BehindLink if is_at_best => (
            "They went through socmem, which still copies each byte once on the host.",
            format!("Keep the data in {PINNED}, and transfer from there."),
        ),
        Platform::BehindLink => (
            "The host's memory is probably not pinned (inferred).",
            match would_gain_from_boost(observed, slow) {
                true => format!("Run `{boost}`. Faster still, keep the data in {PINNED}."),
                false => format!("Keep the data in {PINNED}, and transfer from there."),
            },
        ),
        Platform::Unknown => (
            "The trace does not say which machine this was.",
            format!(
                "On a Cyclone V SoC, Altera's driver turns the cache off: run `{boost}` as \
                 root. The flag --board gives advice for your board. Only on a card behind PCIe, never on \
                 a SoC, transfer from {PINNED}."
            ),
        ),
    }
}

/// A write-combined driver speeds up writes only, so it is no fix for reads.
fn for_altera(observed: &Observed, slow: &[Slow]) -> String {
    let obstacle = observed.machine.view_obstacle.as_deref();
    let is_write = |it: &&Slow| matches!(it.kind, CallKind::Write | CallKind::Unmap);
    let has_writes = slow.iter().filter(is_write).any(|it| !it.is_at_best(observed));
    if has_writes && obstacle.is_some() {
        return fix::for_altera_program(None, obstacle);
    }
    let boost = would_gain_from_boost(observed, slow).then(|| observed.boost_command());
    let fix = match (has_writes, boost) {
        (true, boost) => fix::for_altera_program(boost.as_deref(), None),
        (false, Some(boost)) => format!("Run `{boost}` as root, which reads in wider pieces."),
        (false, None) => "Read less data back.".to_owned(),
    };
    let why_not = obstacle.map(|why| {
        format!(
            "socmem cannot make the buffers write-combined here, since {}.",
            why.trim_end_matches('.')
        )
    });
    Vec::from_iter([fix].into_iter().chain(why_not)).join(" ")
}

/// For Altera's buffers on a SoC, however the program reaches them.
pub fn uncached_buffer_fix(observed: &Observed) -> String {
    let boost = (!observed.is_boosted).then(|| observed.boost_command());
    fix::for_altera_program(boost.as_deref(), observed.machine.view_obstacle.as_deref())
}
