//! What `boost` gained, and what it left alone.

use crate::copy::MappingType;
use crate::platform::Platform;
use crate::profile::findings::WORTHWHILE_SHARE;
use crate::profile::observed::{CallKind, Gain, Observed, Site};
use crate::units::nanoseconds;

/// The first sentence of a boosted program's report.
pub fn answer(observed: &Observed) -> Option<String> {
    let run_ns = observed
        .program
        .as_ref()
        .filter(|_| observed.is_boosted && observed.fault.is_none())?
        .wall_ns;
    let has_boosted = observed.sites.iter().any(Site::is_mostly_boosted)
        || observed.total(&CallKind::ALL, |it| it.boosted) > 0;
    let mended = observed.sites.iter().map(|it| it.mended).fold(0, u64::saturating_add);
    let gain = match observed.gain() {
        Some(Gain { saved_ns, taken_ns }) if saved_ns as f64 >= WORTHWHILE_SHARE / 5.0 * run_ns as f64 => format!(
            "socmem saved about {}: the calls that it took ran {:.1} times as fast.",
            nanoseconds(saved_ns as f64),
            1.0 + saved_ns as f64 / taken_ns.max(1) as f64
        ),
        Some(Gain { saved_ns: 1.., .. }) => "socmem saved under 1% of the run.".to_owned(),
        None if observed.sites.iter().any(|it| it.boosted > 0 && could_fault(it, observed)) => {
            "socmem made the program's copies with aligned accesses, which cannot get SIGBUS. It did not time \
             the program's own, so the gain is not known.".to_owned()
        }
        Some(_) if has_boosted && observed.machine.platform() == Platform::AlteraSoc => {
            "socmem took the runtime's copies, but its short timing of the driver's own mapping shows no \
             gain. Compare with a run alone.".to_owned()
        }
        None if has_boosted => "socmem took some calls, but did not time them the program's own way, so the gain is not known.".to_owned(),
        _ => "socmem made no call faster.".to_owned(),
    };
    Some(match mended {
        0 => gain,
        1 => format!("{gain} It mended an unaligned access that would have ended the program."),
        _ => format!(
            "{gain} It mended {mended} unaligned accesses that would have ended the program."
        ),
    })
}

fn could_fault(site: &Site, observed: &Observed) -> bool {
    let mapping_type = observed.mapping_of(site).and_then(|it| it.likely_type);
    mapping_type == Some(MappingType::StronglyOrdered)
        && observed.machine.chip().is_some_and(|chip| chip.is_64_bit)
}

/// A sentence for each kind of call that was left alone, if it took a notable share of the run.
pub fn passed_on(observed: &Observed) -> Vec<String> {
    let notable = observed
        .passed_on()
        .into_iter()
        .filter(|it| observed.share_of_run(it.wall_ns) >= WORTHWHILE_SHARE);
    let sentence = |it: crate::profile::observed::PassedOn| {
        let calls = if it.count == 1 { "call" } else { "calls" };
        format!(
            "It left {} {calls} of {} alone ({}). {}",
            it.count,
            it.name,
            nanoseconds(it.wall_ns as f64),
            it.reason
        )
    };
    notable.take(3).map(sentence).collect()
}
