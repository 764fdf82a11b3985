//! The cause of slow transfers on each kind of machine, and a fix that would work for this program.

use crate::platform::Platform;
use crate::profile::observed::{CallKind, CallTotal, Observed};
use crate::report::fix;
use crate::units::{KIB, MIB};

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
        f64::from(u8::from(self.way == Way::Plain && self.mean_bytes >= least_boosted(observed)))
    }

    /// What the program must change before `boost` takes these calls. It follows "must".
    fn change(&self, observed: &Observed) -> Option<String> {
        let call = match self.kind {
            CallKind::Write => "clEnqueueWriteBuffer",
            CallKind::Read => "clEnqueueReadBuffer",
            _ => return None,
        };
        if self.is_boosted(observed) || self.boostable_share(observed) >= NEARLY_ALL {
            return None;
        }
        let (kind, least) = (self.kind.name(), least_boosted(observed));
        Some(match self.way {
            Way::Creation => format!("fill its buffers with {call}, not CL_MEM_COPY_HOST_PTR"),
            Way::Migration | Way::RectOrImage => format!("{kind} with {call}"),
            Way::Plain if self.mean_bytes < least => {
                format!("join its {kind}s into calls of {} KiB or more", least / KIB)
            }
            Way::Plain => format!(
                "{kind} with CL_TRUE, on an in-order queue and a buffer without CL_MEM_USE_HOST_PTR"
            ),
        })
    }
}

fn least_boosted(observed: &Observed) -> u64 {
    match observed.machine.platform() {
        Platform::BehindLink => 4 * MIB,
        _ if observed.machine.view_obstacle.is_some() => 256 * KIB,
        _ => 4 * KIB,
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
    let changes = Vec::from_iter(slow.iter().filter_map(|it| it.change(observed)));
    let changes = (!changes.is_empty()).then(|| {
        let subject = if boost.is_some() { "them all" } else { "them" };
        format!("For socmem to speed {subject} up, the program must {}.", changes.join("; and "))
    });
    let sentences = match (has_writes, &boost) {
        (true, Some(boost)) => [Some(fix::for_altera_program(Some(boost), None)), changes],
        (true, None) => [Some(fix::for_altera_program(None, None)), changes],
        (false, Some(boost)) => {
            [Some(format!("Run `{boost}` as root, which reads in wider pieces.")), changes]
        }
        (false, None) => [changes.or(Some("Read less data back.".to_owned())), None],
    };
    let why_not = obstacle.map(|why| {
        format!(
            "socmem cannot make the buffers write-combined here, since {}.",
            why.trim_end_matches('.')
        )
    });
    Vec::from_iter(sentences.into_iter().chain([why_not]).flatten()).join(" ")
}

/// For Altera's buffers on a SoC, however the program reaches them.
pub fn uncached_buffer_fix(observed: &Observed) -> String {
    let boost = (!observed.is_boosted).then(|| observed.boost_command());
    fix::for_altera_program(boost.as_deref(), observed.machine.view_obstacle.as_deref())
}
