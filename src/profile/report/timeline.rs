//! The page's timeline: a lane for the host, and one for each queue.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::preload::capture::TIMELINE_LENGTH;
use crate::profile::observed::{CallKind, Observed, Site};
use crate::profile::timeline::figure::{self, Lane};
use crate::profile::timeline::{EventKind, Timeline, lanes};

/// Of more queues than this, the least busy share the last lane.
const MOST_QUEUE_LANES: usize = 8;

pub fn section(observed: &Observed, sums: &Timeline) -> Markup {
    let (title, summary) = match (observed.host_calls.is_empty(), sums.commands) {
        (true, 0) => return html! {},
        (false, 0) => ("The calls that used device memory", String::new()),
        (true, _) => ("On the device", lanes::summary(sums, observed.overlap_saving_ns(sums))),
        (false, _) => {
            ("On the host and the device", lanes::summary(sums, observed.overlap_saving_ns(sums)))
        }
    };
    let lanes = match host_lane(observed) {
        None if observed.events().all(|it| it.queue.is_none()) => {
            figure::by_kind(observed.events(), sums)
        }
        host => host.into_iter().chain(queue_lanes(observed)).collect(),
    };
    html! {
        section #overlap {
            h2 { "Timeline" }
            (figure::html(title, &summary, lanes))
            @for gap in gaps(observed) { p.hint { (gap) } }
        }
    }
}

fn host_lane(observed: &Observed) -> Option<Lane> {
    observed.host_calls.first()?;
    let clock = observed.clock();
    let kinds = Vec::from_iter(observed.sites.iter().map(|site| kind_of(observed, site)));
    let mut lane = Lane { name: "host".into(), ..Lane::default() };
    for call in &observed.host_calls {
        let kind = kinds.get(call.site as usize).copied().unwrap_or(EventKind::Other);
        lane.spans[kind as usize].push((clock.of_host(call.start_ns), clock.of_host(call.end_ns)));
    }
    let calls = observed.sites.iter().filter(|site| site.is_call());
    lane.busy_ns = calls.map(|site| site.wall_ns).fold(0, u64::saturating_add);
    Some(lane)
}

fn kind_of(observed: &Observed, site: &Site) -> EventKind {
    let opencl_kind = || observed.calls.iter().find(|it| it.name == site.access).map(|it| it.kind);
    match site.mapping {
        Some(_) if site.is_write => EventKind::Write,
        Some(_) => EventKind::Read,
        None => match opencl_kind() {
            Some(CallKind::Write) => EventKind::Write,
            Some(CallKind::Read) => EventKind::Read,
            _ => EventKind::Other,
        },
    }
}

fn queue_lanes(observed: &Observed) -> Vec<Lane> {
    let mut busy_ns = BTreeMap::<Option<u32>, u64>::new();
    for event in observed.events() {
        let sum = busy_ns.entry(event.queue).or_default();
        *sum = sum.saturating_add(event.end_ns.saturating_sub(event.start_ns));
    }
    let mut named = Vec::from_iter(busy_ns.keys().copied());
    if named.len() > MOST_QUEUE_LANES {
        named.sort_by_key(|queue| Reverse(busy_ns[queue]));
        named.truncate(MOST_QUEUE_LANES - 1);
        named.sort_unstable();
    }
    let name = |queue: &Option<u32>| queue.map_or("no queue".into(), |it| format!("queue {it}"));
    let others = busy_ns.len() - named.len();
    let names =
        named.iter().map(name).chain((others > 0).then(|| format!("{others} other queues")));
    let mut lanes = Vec::from_iter(names.map(|name| Lane { name, ..Lane::default() }));
    let clock = observed.clock();
    for event in observed.events() {
        let lane = &mut lanes[named.binary_search(&event.queue).unwrap_or(named.len())];
        let (start, end) = (clock.of_device(event.start_ns), clock.of_device(event.end_ns));
        lane.spans[event.kind as usize].push((start, end));
        lane.busy_ns = lane.busy_ns.saturating_add(end.saturating_sub(start));
    }
    lanes
}

/// What the host's lane does not show.
fn gaps(observed: &Observed) -> Vec<String> {
    let shown = observed.host_calls.len();
    let all = observed.sites.iter().filter_map(|site| site.count).fold(0, u64::saturating_add);
    let and_first = if shown < TIMELINE_LENGTH { "" } else { ", and only the first are kept" };
    let gaps = [
        (
            all > shown as u64,
            format!(
                "The host's lane shows {shown} of {all} calls: of short calls only one in many is \
                 timed{and_first}. The time beside it counts them all."
            ),
        ),
        (
            observed.sites.iter().any(|site| !site.is_call()),
            "The program's own loads and stores are not drawn; they are under Places.".into(),
        ),
        (
            !observed.commands.is_empty() && observed.device_clock_lag_ns.is_none(),
            "The device's clock could not be matched to the host's, so both start at 0.".into(),
        ),
    ];
    gaps.into_iter().filter(|gap| shown > 0 && gap.0).map(|gap| gap.1).collect()
}
